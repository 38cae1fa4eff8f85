#include "runtime/hotspot/known_methods.h"

#include "base/memory_bound.h"
#include "runtime/hotspot/method.h"
#include "runtime/hotspot/scopes.h"

enum {
	MAX_BYTES = 1 << 20,
	ENTRY_BYTES = 96, /* besides the name, with the spare room in both tables */
};

struct known_method {
	uint64_t address;
	uint64_t code, compile_id; /* the nmethod that it was last seen in */
	uint32_t name, start_line;
};

void known_methods_init(struct known_methods *known)
{
	*known = (struct known_methods){ .by_address = TABLE_OF(struct known_method, address) };
}

void known_methods_deinit(struct known_methods *known)
{
	memory_release(MEMORY_RUNTIME_NAMES, known->bytes);
	table_deinit(&known->by_address);
	intern_deinit(&known->names);
}

static void forget_all(struct known_methods *known)
{
	const uint32_t unloadings = known->unloadings;

	known_methods_deinit(known);
	known_methods_init(known);
	known->unloadings = unloadings;
}

void known_methods_note_unloadings(struct known_methods *known, uint32_t count)
{
	if (count != known->unloadings)
		forget_all(known);
	known->unloadings = count;
}

static bool still_holds(const struct known_method *entry, const struct jvm_reader *reader,
			const struct hotspot_structs *structs, const struct hotspot_record *record)
{
	const struct hotspot_record last = { .address = entry->code, .check = entry->compile_id };
	/* That code's memory may be unmapped by now, which is no failure of the caller's. */
	struct jvm_reader aside = *reader;

	return (last.address == record->address && last.check == record->check) ||
	       hotspot_code_is_current(&aside, structs, &last);
}

static void remember(struct known_methods *known, const struct hotspot_record *record,
		     uint64_t method, const char *name, size_t size, uint32_t start_line)
{
	/* The names of frames come first, as they cannot be read again. */
	bool is_crowded = memory_holds_over(MEMORY_RUNTIME_NAMES, 25);

	if (known->bytes > MAX_BYTES || is_crowded)
		forget_all(known);
	if (is_crowded)
		return;
	*(struct known_method *)table_insert(&known->by_address, &method, NULL) =
		(struct known_method){ method, record->address, record->check,
				       intern_bytes(&known->names, name, size), start_line };
	known->bytes += ENTRY_BYTES + size;
	memory_hold(MEMORY_RUNTIME_NAMES, ENTRY_BYTES + size);
}

bool known_methods_write_name(struct known_methods *known, struct jvm_reader *reader,
			      const struct hotspot_structs *structs,
			      const struct hotspot_record *record, uint64_t method,
			      struct writer *out, uint32_t *start_line)
{
	struct known_method *entry = table_find(&known->by_address, &method);
	AUTO(hotspot_method_deinit) struct hotspot_method read = { 0 };
	size_t start = out->len;

	if (entry && still_holds(entry, reader, structs, record)) {
		entry->code = record->address;
		entry->compile_id = record->check;
		writer_bytes(out, intern_get(&known->names, entry->name),
			     intern_size(&known->names, entry->name));
		if (start_line)
			*start_line = entry->start_line;
		return true;
	}
	if (!hotspot_read_method(reader, structs, method, &read))
		return false;
	hotspot_write_name(out, &read);
	if (start_line)
		*start_line = hotspot_start_line(reader, structs, &read);
	remember(known, record, method, out->data + start, out->len - start,
		 start_line ? *start_line : 0);
	return true;
}
