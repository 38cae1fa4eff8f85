#include "elf/debug_info.h"

#if HAVE_LIBDW

#include <string.h>

#include "base/intern.h"
#include "base/table.h"
#include "base/text.h"
#include "elf/dwarf/index.h"
#include "elf/dwarf/scopes.h"

enum {
	/* Open units are closed down to the first before a lookup, which may not pass the second.
	 */
	OPEN_UNITS_MEMORY = 32 << 20,
	MAX_UNITS_MEMORY = 256 << 20,
	MAX_NAMES_MEMORY = 8 << 20,
	MAX_REFERENCE_HOPS = 8,
	MAX_QUALIFIED_LENGTH = 4096,
};

struct known_name {
	struct dwarf_place entry;
	uint32_t name;
};

struct debug_info {
	const struct elf_layout *layout;
	const struct debug_search *search;
	struct libdw api;
	struct dwarf_file file;
	struct unit_index index;

	struct elf_layout *shared_layout;
	struct dwarf_file shared;
	bool shared_sought;

	ARRAY(struct unit *) units; /* the most recently used is last */
	struct table known_names;
	struct intern names;
	struct debug_frame frames[SCOPES_MAX_DEPTH];
};

struct debug_info *debug_info_create(const struct elf_layout *layout,
				     const struct debug_search *search, struct error *err)
{
	AUTO_PTR(debug_info) struct debug_info *info = NULL;

	if (!elf_find_section(layout, ".debug_info"))
		return NULL;
	info = xcalloc(1, sizeof(*info));
	info->layout = layout;
	info->search = search;
	info->known_names = TABLE_OF(struct known_name, entry);
	dwarf_file_init(&info->file, layout);
	if (!info->file.info) {
		error_set(err, "its .debug_info is damaged, or compressed in an unknown way");
		return NULL;
	}
	return libdw_load(&info->api, err) < 0 ? NULL : TAKE_PTR(info);
}

static size_t units_memory(const struct debug_info *info)
{
	size_t memory = 0;

	array_for_each(unit, &info->units)
		memory += unit_memory(*unit);
	return memory;
}

static void close_old_units(struct debug_info *info, size_t limit, size_t keep)
{
	size_t memory = units_memory(info), closed = 0;

	for (; memory > limit && closed + keep < info->units.len; closed++) {
		memory -= unit_memory(info->units.items[closed]);
		unit_close(info->units.items[closed]);
	}
	info->units.len -= closed;
	for (size_t i = 0; closed && i < info->units.len; i++)
		info->units.items[i] = info->units.items[i + closed];
}

static void forget_names(struct debug_info *info)
{
	table_deinit(&info->known_names);
	info->known_names = TABLE_OF(struct known_name, entry);
	intern_deinit(&info->names);
	info->names = (struct intern){ 0 };
}

void debug_info_trim(struct debug_info *info)
{
	if (!info)
		return;
	close_old_units(info, 0, 0);
	dwarf_file_forget(&info->file);
	dwarf_file_forget(&info->shared);
	forget_names(info);
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	debug_info_trim(info);
	array_deinit(&info->units);
	unit_index_deinit(&info->index);
	dwarf_file_deinit(&info->file);
	dwarf_file_deinit(&info->shared);
	elf_layout_destroy(info->shared_layout);
	free(info);
}

size_t debug_info_memory(const struct debug_info *info)
{
	if (!info)
		return 0;
	return sizeof(*info) + units_memory(info) + unit_index_memory(&info->index) +
	       dwarf_file_memory(&info->file) + dwarf_file_memory(&info->shared) +
	       info->names.bytes + info->known_names.cap * 2 * sizeof(struct known_name);
}

const struct elf_layout *debug_info_shared_file(const struct debug_info *info)
{
	return info ? info->shared_layout : NULL;
}

/* Without a dwz file this is an empty one, in which every lookup fails. */
static struct dwarf_file *shared_file(struct debug_info *info)
{
	if (!info->shared_sought) {
		info->shared_sought = true;
		info->shared_layout = debug_file_find_shared(info->layout, info->search);
		if (info->shared_layout)
			dwarf_file_init(&info->shared, info->shared_layout);
	}
	return &info->shared;
}

/* The unit that holds `offset`, which `is_start` says is known to be its first byte. */
static struct unit *use_unit(struct debug_info *info, struct dwarf_file *file, uint64_t offset,
			     bool is_start)
{
	struct unit_header header;
	struct unit *unit;

	for (size_t i = info->units.len; i-- > 0;) {
		unit = info->units.items[i];
		if (unit->file != file || offset - unit->header.offset >= unit->header.size)
			continue;
		for (; i + 1 < info->units.len; i++)
			info->units.items[i] = info->units.items[i + 1];
		return info->units.items[i] = unit;
	}
	if (!(is_start ? dwarf_file_unit_at : dwarf_file_unit_around)(file, offset, &header) ||
	    units_memory(info) + header.size > MAX_UNITS_MEMORY)
		return NULL;
	unit = unit_open(&info->api, file, &header, false);
	if (unit)
		array_push(&info->units, unit);
	return unit;
}

struct entry {
	struct unit *unit;
	Dwarf_Die die;
};

static bool find_origin(struct debug_info *info, struct entry *entry, struct dwarf_place *place)
{
	if (!unit_reference(entry->unit, &entry->die, DW_AT_abstract_origin, place) &&
	    !unit_reference(entry->unit, &entry->die, DW_AT_specification, place))
		return false;
	place->shared |= entry->unit->file == &info->shared;
	return true;
}

static bool open_entry(struct debug_info *info, struct dwarf_place place, struct entry *entry)
{
	struct unit *unit =
		use_unit(info, place.shared ? shared_file(info) : &info->file, place.offset, false);

	entry->unit = unit;
	return unit &&
	       info->api.dwarf_offdie(unit->dwarf, place.offset - unit->header.offset, &entry->die);
}

static const char *entry_string(struct debug_info *info, struct entry *entry, unsigned attribute)
{
	return unit_string(entry->unit, &entry->die, attribute, shared_file(info));
}

static bool has_namespaces(struct unit *unit)
{
	switch (unit_number(unit, &unit->root, DW_AT_language)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case DW_LANG_Go:
		return false;
	default:
		return true;
	}
}

static const char *scope_name(struct debug_info *info, struct entry *scope)
{
	const char *name = entry_string(info, scope, DW_AT_name);

	switch (info->api.dwarf_tag(&scope->die)) {
	case DW_TAG_namespace:
		return name ?: "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return name ?: "{unnamed type}";
	case DW_TAG_subprogram:
		return name;
	default:
		return NULL;
	}
}

/* gcc gives no linkage name to a C++ function that is local to its file, such as a lambda. */
static uint32_t qualify(struct debug_info *info, struct entry *entry, const char *name)
{
	AUTO_FREE char *text = xstrdup(name);
	struct scope_chain chain = { .count = 0 };

	if (has_namespaces(entry->unit))
		scopes_around_entry(entry->unit, &entry->die, &chain);
	while (chain.count && strlen(text) < MAX_QUALIFIED_LENGTH) {
		struct entry scope = { entry->unit, chain.entries[--chain.count] };
		const char *prefix = scope_name(info, &scope);

		if (prefix) {
			AUTO_FREE char *inner = text;

			text = xasprintf("%s::%s", prefix, inner);
		}
	}
	return intern_string(&info->names, text);
}

/* A name may be on the entry, on its abstract origin, or on the declaration of that. */
static uint32_t read_name(struct debug_info *info, struct entry entry)
{
	struct entry declaration = entry;
	const char *plain = NULL;
	struct dwarf_place next;

	for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
		const char *linkage =
			entry_string(info, &entry, DW_AT_linkage_name)
				?: entry_string(info, &entry, DW_AT_MIPS_linkage_name);

		/* In C it is an assembler label, such as glibc's __GI_memcpy. */
		if (linkage && (text_starts_with(linkage, "_Z") || text_starts_with(linkage, "_R")))
			return intern_string(&info->names, linkage);
		plain = plain ?: entry_string(info, &entry, DW_AT_name);
		declaration = entry;
		if (!find_origin(info, &entry, &next) || !open_entry(info, next, &entry))
			break;
	}
	return plain ? qualify(info, &declaration, plain) : 0;
}

static const char *function_name(struct debug_info *info, struct entry entry)
{
	struct dwarf_place place = {
		entry.unit->header.offset + info->api.dwarf_dieoffset(&entry.die), false
	};
	struct known_name *known;
	bool is_new;

	/* Every inlined copy of a function shares its origin. */
	if (info->api.dwarf_tag(&entry.die) == DW_TAG_inlined_subroutine)
		find_origin(info, &entry, &place);
	known = table_insert(&info->known_names, &place, &is_new);
	if (is_new)
		known->name = read_name(info, entry);
	return known->name ? intern_get(&info->names, known->name) : NULL;
}

/* libdw leaves a path relative unless it is directly in the compiler's working folder. */
static const char *full_path(struct debug_info *info, struct unit *unit, const char *path)
{
	AUTO_FREE char *joined = NULL;
	const char *folder;

	if (!path || path[0] == '/')
		return path;
	folder = unit_string(unit, &unit->root, DW_AT_comp_dir, shared_file(info));
	if (!folder || folder[0] != '/')
		return path;
	joined = xasprintf("%s/%s", folder, path + (text_starts_with(path, "./") ? 2 : 0));
	return intern_get(&info->names, intern_string(&info->names, joined));
}

/* A frame has reached the place from which the next one was called. */
static void add_lines(struct debug_info *info, struct unit *unit, struct scope_chain *chain,
		      uint64_t address)
{
	struct debug_frame *frame = info->frames;

	for (size_t i = 1; i < chain->count; i++, frame++) {
		frame->line = unit_number(unit, &chain->entries[i], DW_AT_call_line);
		if (frame->line)
			frame->file = unit_source_file(
				unit, unit_number(unit, &chain->entries[i], DW_AT_call_file));
	}
	frame->file = unit_source_at(unit, address, &frame->line);
	for (struct debug_frame *each = info->frames; each <= frame; each++)
		each->file = full_path(info, unit, each->file);
}

const struct debug_frame *debug_info_find(struct debug_info *info, uint64_t address, bool lines,
					  size_t *count)
{
	struct scope_chain chain;
	struct unit *unit;
	uint64_t offset;

	*count = 0;
	close_old_units(info, OPEN_UNITS_MEMORY, 2);
	if (info->names.bytes > MAX_NAMES_MEMORY)
		forget_names(info);
	if (!unit_index_find(&info->index, &info->api, info->layout, &info->file, address, &offset))
		return info->frames;
	unit = use_unit(info, &info->file, offset, true);
	if (!unit)
		return info->frames;
	/* Assembly may have lines and no functions. */
	info->frames[0] = (struct debug_frame){ 0 };
	scopes_at_address(unit, address, &chain);
	for (size_t i = 0; i < chain.count; i++)
		info->frames[i] = (struct debug_frame){
			.name = function_name(info, (struct entry){ unit, chain.entries[i] }),
		};
	if (lines)
		add_lines(info, unit, &chain, address);
	*count = MAX(chain.count, 1);
	return info->frames;
}

#else

struct debug_info *debug_info_create(const struct elf_layout *layout,
				     UNUSED const struct debug_search *search, struct error *err)
{
	if (elf_find_section(layout, ".debug_info"))
		error_set(err, "this build has no libdw; install its headers and build again");
	return NULL;
}

void debug_info_destroy(UNUSED struct debug_info *info)
{
}

const struct debug_frame *debug_info_find(UNUSED struct debug_info *info, UNUSED uint64_t address,
					  UNUSED bool lines, size_t *count)
{
	*count = 0;
	return NULL;
}

void debug_info_trim(UNUSED struct debug_info *info)
{
}

size_t debug_info_memory(UNUSED const struct debug_info *info)
{
	return 0;
}

const struct elf_layout *debug_info_shared_file(UNUSED const struct debug_info *info)
{
	return NULL;
}

#endif
