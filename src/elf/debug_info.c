#include "elf/debug_info.h"

#if HAVE_LIBDW

#include <string.h>

#include "base/intern.h"
#include "base/table.h"
#include "base/text.h"
#include "elf/dwarf/index.h"
#include "elf/dwarf/outlines.h"
#include "elf/dwarf/scopes.h"
#include "elf/dwarf/split.h"
#include "elf/refusals.h"

enum {
	/* Before a lookup, units are closed down to the first. During one, the second holds. */
	OPEN_UNITS_MEMORY = 32 << 20,
	MAX_UNITS_MEMORY = 256 << 20,
	MAX_NAMES_MEMORY = 8 << 20,
	/*
	 * In a .debug_info this large, a unit is slow to reach, and is kept while others are read.
	 */
	LARGE_SECTION = 16 << 20,
	MAX_RESTS = 3,
	MAX_FOLDED_FUNCTIONS = 256,
	MAX_REFERENCE_HOPS = 8,
	MAX_QUALIFIED_LENGTH = 4096,
};

struct known_name {
	struct {
		struct dwarf_place place;
		uint64_t split_id;
	} entry;
	uint32_t name;
	uint32_t start_line;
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
	struct split_files split;

	ARRAY(struct unit *) units; /* the most recently used is last */
	struct table known_names;
	struct intern names;
	bool keeps_outlines;
	unsigned rests; /* since a unit was last needed */
	struct outlines outlines;
	struct debug_frame frames[SCOPES_MAX_DEPTH];
};

struct debug_info *debug_info_create(const struct elf_layout *layout, const struct binary *program,
				     const struct debug_search *search, struct error *err)
{
	AUTO_PTR(debug_info) struct debug_info *info = NULL;

	if (!elf_find_section(layout, ".debug_info"))
		return NULL;
	info = xcalloc(1, sizeof(*info));
	info->layout = layout;
	info->search = search;
	info->split = (struct split_files){ .program = program,
					    .debug_file = layout->binary,
					    .search = search };
	info->known_names = TABLE_OF(struct known_name, entry);
	outlines_init(&info->outlines);
	dwarf_file_init(&info->file, layout);
	if (!info->file.info) {
		error_set(err, "its .debug_info is damaged, or compressed in an unknown way");
		return NULL;
	}
	return libdw_load(&info->api, err) < 0 ? NULL : TAKE_PTR(info);
}

void debug_info_keep_outlines(struct debug_info *info)
{
	info->keeps_outlines = true;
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

void debug_info_trim(struct debug_info *info, size_t excess)
{
	size_t units = info ? units_memory(info) : 0;

	if (!info)
		return;
	close_old_units(info, units - MIN(units, excess), 0);
	if (units >= excess)
		return;
	dwarf_file_forget(&info->file);
	dwarf_file_forget(&info->shared);
	split_files_forget(&info->split);
	forget_names(info);
}

void debug_info_rest(struct debug_info *info)
{
	if (info && info->keeps_outlines &&
	    (++info->rests > MAX_RESTS || section_reader_size(info->file.info) < LARGE_SECTION))
		debug_info_trim(info, SIZE_MAX);
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	debug_info_trim(info, SIZE_MAX);
	array_deinit(&info->units);
	outlines_deinit(&info->outlines);
	unit_index_deinit(&info->index);
	dwarf_file_deinit(&info->file);
	dwarf_file_deinit(&info->shared);
	split_files_deinit(&info->split);
	elf_layout_destroy(info->shared_layout);
	free(info);
}

size_t debug_info_memory(const struct debug_info *info)
{
	if (!info)
		return 0;
	return sizeof(*info) + units_memory(info) + unit_index_memory(&info->index) +
	       dwarf_file_memory(&info->file) + dwarf_file_memory(&info->shared) +
	       split_files_memory(&info->split) + info->names.bytes +
	       outlines_memory(&info->outlines) +
	       info->known_names.cap * 2 * sizeof(struct known_name);
}

size_t debug_info_descriptors(const struct debug_info *info)
{
	if (!info)
		return 0;
	return (info->shared_layout && info->shared_layout->owns_descriptor) +
	       (info->split.package_layout && info->split.package_layout->owns_descriptor);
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
	if (!unit)
		return NULL;
	split_files_attach(&info->split, unit);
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

/* Moves `entry` to a place that it refers to. */
static bool open_entry(struct debug_info *info, struct dwarf_place place, struct entry *entry)
{
	struct unit *unit = entry->unit;

	/* A split unit refers only to itself. */
	if (!unit->skeleton)
		unit = use_unit(info, place.shared ? shared_file(info) : &info->file, place.offset,
				false);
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

static uint32_t read_start_line(struct debug_info *info, struct entry entry)
{
	struct dwarf_place next;
	uint32_t line = 0;

	for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
		line = unit_number(entry.unit, &entry.die, DW_AT_decl_line);
		if (line || !find_origin(info, &entry, &next) || !open_entry(info, next, &entry))
			break;
	}
	return line;
}

/* A frame with the function's name and first line. */
static struct debug_frame describe_function(struct debug_info *info, struct entry entry)
{
	struct known_name probe = { .entry.split_id = entry.unit->header.split_id }, *known;
	bool is_new;

	probe.entry.place.offset =
		entry.unit->header.offset + info->api.dwarf_dieoffset(&entry.die);
	/* Every inlined copy of a function shares its origin. */
	if (info->api.dwarf_tag(&entry.die) == DW_TAG_inlined_subroutine)
		find_origin(info, &entry, &probe.entry.place);
	known = table_insert(&info->known_names, &probe.entry, &is_new);
	if (is_new) {
		known->name = read_name(info, entry);
		known->start_line = read_start_line(info, entry);
	}
	return (struct debug_frame){
		.name = known->name ? intern_get(&info->names, known->name) : NULL,
		.start_line = known->start_line,
	};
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
		      uint64_t entry, uint64_t address)
{
	struct unit *scopes = unit->split ?: unit;
	struct debug_frame *frame = info->frames;
	const struct line_sequence *sequence =
		line_table_find(unit_lines(unit), address, entry, frame->start_line);

	for (size_t i = 1; i < chain->count; i++, frame++) {
		frame->line = unit_number(scopes, &chain->entries[i], DW_AT_call_line);
		if (frame->line)
			frame->file = unit_source_file(
				unit, unit_number(scopes, &chain->entries[i], DW_AT_call_file));
	}
	if (sequence) {
		const struct line_row *row = line_sequence_row(sequence, address);

		frame->file = unit_source_file(unit, row->file);
		frame->line = row->line;
	}
	for (struct debug_frame *each = info->frames; each <= frame; each++)
		each->file = full_path(info, unit, each->file);
}

/* Of functions that were folded into one, the first in the line program, as LLVM's tools choose. */
static const struct unit_function *choose_function(struct debug_info *info, struct unit *unit,
						   uint64_t address, uint64_t entry)
{
	struct entry candidate = { .unit = unit->split ?: unit };
	const struct unit_function *functions, *best;
	size_t count = scopes_functions_at(candidate.unit, address, entry, &functions);
	size_t best_place = SIZE_MAX;

	best = functions;
	/* In assembly they are one function's aliases, and the line program is slow to reach. */
	if (unit_number(unit, &unit->root, DW_AT_language) == DW_LANG_Mips_Assembler)
		return best;
	for (size_t i = 0; count > 1 && i < MIN(count, MAX_FOLDED_FUNCTIONS); i++) {
		const struct line_sequence *sequence;

		if (!info->api.dwarf_offdie(candidate.unit->dwarf, functions[i].die,
					    &candidate.die))
			continue;
		sequence = line_table_find(unit_lines(unit), address, functions[i].start,
					   describe_function(info, candidate).start_line);
		if (sequence && sequence->first < best_place) {
			best = &functions[i];
			best_place = sequence->first;
		}
	}
	return best;
}

static bool is_open(const struct debug_info *info, uint64_t offset)
{
	array_for_each(unit, &info->units) {
		if ((*unit)->file == &info->file && (*unit)->header.offset == offset)
			return true;
	}
	return false;
}

static struct debug_frame name_for_outline(void *info, struct unit *unit, Dwarf_Die *die)
{
	return describe_function(info, (struct entry){ unit, *die });
}

/* Fills `info->frames`, and returns how many there are. */
static size_t find_in_unit(struct debug_info *info, struct unit *unit, uint64_t address,
			   uint64_t entry, bool lines)
{
	const struct unit_function *function;
	struct scope_chain chain = { .count = 0 };
	struct unit *scopes = unit->split ?: unit;

	/* Assembly may have lines and no functions. */
	info->frames[0] = (struct debug_frame){ 0 };
	function = choose_function(info, unit, address, entry);
	if (function && function->start == entry && info->keeps_outlines && !lines)
		outlines_add(&info->outlines, scopes, function, name_for_outline, info);
	if (function)
		scopes_at_address(scopes, function, address, &chain);
	for (size_t i = 0; i < chain.count; i++)
		info->frames[i] =
			describe_function(info, (struct entry){ scopes, chain.entries[i] });
	if (lines)
		add_lines(info, unit, &chain, function ? function->start : 0, address);
	return MAX(chain.count, 1);
}

const struct debug_frame *debug_info_find(struct debug_info *info, uint64_t address, uint64_t entry,
					  bool lines, size_t *count)
{
	uint64_t refusals = elf_refusals(), offset;
	size_t share = memory_share(MEMORY_DEBUG_DATA);
	struct unit *unit;

	*count = lines ? 0 : outlines_find(&info->outlines, entry, address, info->frames);
	if (*count)
		return info->frames;
	close_old_units(info, MIN(OPEN_UNITS_MEMORY, share / 2), 2);
	if (info->names.bytes > MIN(MAX_NAMES_MEMORY, share / 8))
		forget_names(info);
	if (!unit_index_find(&info->index, &info->api, info->layout, &info->file, address,
			     &offset) ||
	    elf_refusals() != refusals)
		return info->frames;
	/* A lookup in a unit that is open costs little, so it is never put off. */
	if (!is_open(info, offset) && cpu_account_puts_off_reading())
		return info->frames;
	unit = use_unit(info, &info->file, offset, true);
	if (!unit)
		return info->frames;
	info->rests = 0;
	*count = find_in_unit(info, unit, address, entry, lines);
	if (elf_refusals() == refusals)
		return info->frames;
	/* The open units and the known names would remember the refused parts as missing. */
	close_old_units(info, 0, 0);
	forget_names(info);
	*count = 0;
	return info->frames;
}

#else

struct debug_info *debug_info_create(const struct elf_layout *layout,
				     UNUSED const struct binary *program,
				     UNUSED const struct debug_search *search, struct error *err)
{
	if (elf_find_section(layout, ".debug_info"))
		error_set(err, "this build has no libdw; install its headers and build again");
	return NULL;
}

void debug_info_keep_outlines(UNUSED struct debug_info *info)
{
}

void debug_info_destroy(UNUSED struct debug_info *info)
{
}

const struct debug_frame *debug_info_find(UNUSED struct debug_info *info, UNUSED uint64_t address,
					  UNUSED uint64_t entry, UNUSED bool lines, size_t *count)
{
	*count = 0;
	return NULL;
}

void debug_info_trim(UNUSED struct debug_info *info, UNUSED size_t excess)
{
}

void debug_info_rest(UNUSED struct debug_info *info)
{
}

size_t debug_info_memory(UNUSED const struct debug_info *info)
{
	return 0;
}

size_t debug_info_descriptors(UNUSED const struct debug_info *info)
{
	return 0;
}

#endif
