#include "runtime/hotspot/known_methods.h"

#include "base/memory_bound.h"
#include "runtime/hotspot/method.h"

enum {
	MAX_BYTES = 1 << 20,
	ENTRY_BYTES = 96, /* besides the name, with the spare room in both tables */
};

struct known_method {
	struct method_key {
		uint64_t address, compile_id;
	} key;
	uint32_t name, start_line;
};

void known_methods_init(struct known_methods *known)
{
	*known = (struct known_methods){ .entries = TABLE_OF(struct known_method, key) };
}

void known_methods_deinit(struct known_methods *known)
{
	memory_release(MEMORY_RUNTIME_NAMES, known->bytes);
	table_deinit(&known->entries);
	intern_deinit(&known->names);
}

static void remember(struct known_methods *known, struct method_key key, const char *name,
		     size_t size, uint32_t start_line)
{
	/* The names of frames come first, as they cannot be read again. */
	bool is_crowded = memory_holds_over(MEMORY_RUNTIME_NAMES, 25);

	if (known->bytes > MAX_BYTES || is_crowded) {
		known_methods_deinit(known);
		known_methods_init(known);
	}
	if (is_crowded)
		return;
	*(struct known_method *)table_insert(&known->entries, &key, NULL) =
		(struct known_method){ key, intern_bytes(&known->names, name, size), start_line };
	known->bytes += ENTRY_BYTES + size;
	memory_hold(MEMORY_RUNTIME_NAMES, ENTRY_BYTES + size);
}

bool known_methods_write_name(struct known_methods *known, struct jvm_reader *reader,
			      const struct hotspot_structs *structs,
			      const struct hotspot_record *record, uint64_t method,
			      struct writer *out, uint32_t *start_line)
{
	const struct method_key key = { method, record->check };
	const struct known_method *entry = table_find(&known->entries, &key);
	AUTO(hotspot_method_deinit) struct hotspot_method read = { 0 };
	size_t start = out->len;

	if (entry) {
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
	remember(known, key, out->data + start, out->len - start, start_line ? *start_line : 0);
	return true;
}
