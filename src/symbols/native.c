#include "symbols/native.h"

#include <elf.h>

#include "base/clock.h"
#include "elf/minidebug.h"
#include "elf/refusals.h"
#include "elf/stubs.h"
#include "symbols/answers.h"
#include "symbols/functions.h"
#include "symbols/go.h"

/* What found no room is not tried again for this long, since each try costs CPU time. */
#define RETRY_NS (60 * NS_PER_S)

struct native_names {
	struct binary *binary;
	const struct debug_search *search;
	struct elf_layout *layout; /* NULL if the file is no ELF */
	struct gopclntab *go;

	bool symbols_read;
	enum name_source source;
	struct elf_layout *debug_file;
	struct elf_layout *minidebug;
	struct functions functions;

	bool dwarf_opened;
	struct debug_info *dwarf;

	struct answers answers;
	uint64_t symbols_retry_at, dwarf_retry_at;
};

struct native_names *native_names_create(struct binary *binary, const struct debug_search *search)
{
	struct native_names *native = xcalloc(1, sizeof(*native));

	native->binary = binary_ref(binary);
	native->search = search;
	answers_init(&native->answers);
	native->layout = elf_layout_create(binary);
	if (native->layout)
		native->go = gopclntab_create(native->layout);
	return native;
}

struct native_names *native_names_by_id(const char *path, const char *build_id,
					const struct debug_search *search)
{
	AUTO_PTR(binary) struct binary *binary = *build_id ? binary_from_path(path) : NULL;
	AUTO_PTR(elf_layout) struct elf_layout *layout = binary ? elf_layout_create(binary) : NULL;
	AUTO_PTR(elf_layout) struct elf_layout *debug = NULL;
	struct native_names *native;

	if (layout && strcmp(layout->build_id, build_id) == 0)
		return native_names_create(binary, search);
	debug = debug_file_find_by_id(path, build_id, search);
	if (!debug)
		return NULL;
	native = native_names_create(debug->binary, search);
	/* Split DWARF is sought under the program's name. */
	binary_unref(native->binary);
	native->binary = binary_missing(path);
	return native;
}

void native_names_destroy(struct native_names *native)
{
	if (!native)
		return;
	answers_deinit(&native->answers);
	debug_info_destroy(native->dwarf);
	functions_deinit(&native->functions);
	gopclntab_destroy(native->go);
	elf_layout_destroy(native->minidebug);
	elf_layout_destroy(native->debug_file);
	elf_layout_destroy(native->layout);
	binary_unref(native->binary);
	free(native);
}

static enum name_source add_full_table(struct native_names *native)
{
	struct functions *functions = &native->functions;

	/* The debug file's comes first, since the binary's own may have lost its local symbols. */
	if (native->debug_file && functions_add(functions, native->debug_file, SHT_SYMTAB))
		return NAMES_DEBUG_FILE;
	if (functions_add(functions, native->layout, SHT_SYMTAB))
		return NAMES_SYMTAB;
	native->minidebug = minidebug_open(native->layout);
	if (native->minidebug && functions_add(functions, native->minidebug, SHT_SYMTAB))
		return NAMES_MINIDEBUG;
	return NAMES_NONE;
}

static void read_symbol_tables(struct native_names *native)
{
	CPU_WORK_SCOPE(WORK_READING);
	uint64_t refusals = elf_refusals();

	if (!native->debug_file && !elf_find_section(native->layout, ".debug_info"))
		native->debug_file = debug_file_find(native->layout, native->search);
	functions_init(&native->functions, native->layout);
	native->source = add_full_table(native);
	/* A .symtab that still has its local symbols has the exported ones too. */
	if ((native->source < NAMES_SYMTAB || !native->functions.has_locals) &&
	    functions_add(&native->functions, native->layout, SHT_DYNSYM))
		native->source = MAX(native->source, NAMES_DYNSYM);
	native->symbols_read = elf_refusals() == refusals;
	if (native->symbols_read) {
		functions_finish(&native->functions);
		return;
	}
	/* With part of a table, an address could get the name of a function before its own. */
	functions_deinit(&native->functions);
	elf_layout_destroy(TAKE_PTR(native->minidebug));
	native->symbols_retry_at = clock_monotonic() + RETRY_NS;
}

/* False if there is no room for them, and the list of functions is empty. */
static bool read_symbols(struct native_names *native)
{
	if (!native->symbols_read && clock_monotonic() >= native->symbols_retry_at)
		read_symbol_tables(native);
	return native->symbols_read;
}

static struct debug_info *open_dwarf(struct native_names *native)
{
	const struct elf_layout *layout = native->debug_file ?: native->layout;

	if (!native->dwarf_opened) {
		struct error err = { 0 };

		native->dwarf_opened = true;
		native->dwarf = debug_info_create(layout, native->binary, native->search, &err);
		if (*err.message)
			log_note(native->search->log, "no inlined frames or lines from %s: %s",
				 binary_path(layout->binary), err.message);
	}
	return native->dwarf;
}

static void add_plt_frame(struct native_names *native, uint64_t address, struct frames *frames)
{
	AUTO_FREE char *symbol = NULL;
	struct symbol_frame *frame;
	struct plt_target target;

	/* This is mostly the code that binds a function at its first call, which is in no entry. */
	if (!elf_plt_target(native->layout, address, &target)) {
		frames_add(frames, ".plt", FRAME_PLAIN);
		return;
	}
	symbol = target.name ?: functions_find(&native->functions, target.resolver, NULL);
	if (!symbol)
		return;
	frame = frames_add_symbol(frames, symbol, FRAME_PLAIN);
	frame->name = frames_keep(frames, xasprintf("%s@plt", frame->name));
}

/*
 * Functions that the linker has folded together have one symbol each, but the lines of only one.
 * A name must go with its lines, so DWARF's takes the place of its twin's. A true alias differs in
 * that one name contains the other, as `__libc_free` does `free`, or is marked as internal.
 */
static bool is_folded_twin(struct native_names *native, uint64_t entry, const char *symbol,
			   const char *name)
{
	return name && !strstr(name, symbol) && !strstr(symbol, name) &&
	       strspn(name, "_") == strspn(symbol, "_") &&
	       functions_has_alias(&native->functions, entry, name);
}

/* As debug_info_find(). It marks `frames` as partial if the reading has to wait. */
static const struct debug_frame *find_in_dwarf(struct native_names *native, uint64_t address,
					       uint64_t entry, struct frames *frames, size_t *count)
{
	CPU_WORK_SCOPE(WORK_READING);
	uint64_t refusals = elf_refusals(), for_memory = memory_refusals_here();
	const struct debug_frame *found = NULL;

	if (clock_monotonic() < native->dwarf_retry_at) {
		frames->is_partial = true;
		return NULL;
	}
	if (open_dwarf(native) && frames->options->remembers)
		debug_info_keep_outlines(native->dwarf);
	if (native->dwarf)
		found = debug_info_find(native->dwarf, address, entry, frames_want_source(frames),
					count);
	frames->is_partial = elf_refusals() != refusals;
	if (memory_refusals_here() != for_memory) {
		debug_info_trim(native->dwarf, SIZE_MAX);
		native->dwarf_retry_at = clock_monotonic() + RETRY_NS;
	}
	return found;
}

static bool has_dwarf(const struct native_names *native)
{
	if (native->dwarf_opened)
		return native->dwarf;
	return elf_find_section(native->debug_file ?: native->layout, ".debug_info");
}

static void add_function_frames(struct native_names *native, uint64_t address,
				struct frames *frames)
{
	const struct symbol_options *options = frames->options;
	const struct debug_frame *found = NULL;
	struct elf_extent extent = { 0 };
	AUTO_FREE char *symbol = functions_find(&native->functions, address, &extent);
	bool lines = frames_want_source(frames);
	size_t count = 0;

	if ((!symbol || lines || !options->no_inline) && has_dwarf(native))
		found = find_in_dwarf(native, address, extent.start, frames, &count);
	if (symbol &&
	    !(count && lines && is_folded_twin(native, extent.start, symbol, found->name)))
		frames_add_symbol(frames, symbol, FRAME_PLAIN);
	frames_add_dwarf(frames, found, count);
}

void native_names_find_address(struct native_names *native, uint64_t address, struct frames *frames)
{
	frames->keeps_source = frames->options->detail == DETAIL_ALL;
	if (!native->layout || (native->go && go_add_frames(native->go, address, frames)))
		return;
	if (!read_symbols(native))
		frames->is_partial = true;
	else if (elf_is_plt(native->layout, address))
		add_plt_frame(native, address, frames);
	else
		add_function_frames(native, address, frames);
}

bool native_names_extent(struct native_names *native, uint64_t address, struct elf_extent *extent)
{
	AUTO_FREE char *symbol = NULL;
	struct go_function function;

	if (!native->layout)
		return false;
	if (native->go && gopclntab_find(native->go, address, &function)) {
		*extent = (struct elf_extent){ function.start, function.end };
		return true;
	}
	read_symbols(native);
	symbol = functions_find(&native->functions, address, extent);
	return symbol || elf_function_extent(native->layout, address, extent);
}

/* It starts on a boundary of its alignment, which is where Go's pprof takes it to be loaded. */
static struct code_segment segment_at(const struct elf_layout *layout, uint64_t address)
{
	array_for_each(segment, &layout->segments) {
		uint64_t lead = segment->address % MAX(segment->alignment, 1);

		if (segment->type != PT_LOAD || address - segment->address >= segment->memory_size)
			continue;
		lead = MIN(lead, segment->offset);
		return (struct code_segment){ segment->address - lead, segment->memory_size + lead,
					      segment->offset - lead };
	}
	return (struct code_segment){ 0 };
}

void native_names_find(struct native_names *native, uint64_t offset, struct frames *frames)
{
	const struct symbol_options *options = frames->options;
	struct elf_extent extent;
	uint64_t address;

	if (!native->layout || !elf_offset_to_address(native->layout, offset, &address))
		return;
	frames->place = (struct code_place){ .address = address,
					     .segment = segment_at(native->layout, address) };
	if (answers_find(&native->answers, address, frames))
		return;
	native_names_find_address(native, address, frames);
	if (!frames->list.len && (options->offsets || options->detail != DETAIL_NONE) &&
	    elf_function_extent(native->layout, address, &extent))
		frames->place.function_start = extent.start;
	answers_add(&native->answers, address, frames);
}

struct variable native_names_variable(struct native_names *native,
				      const struct variable_place *place)
{
	if (!native->layout)
		return (struct variable){ 0 };
	read_symbols(native);
	return variable_find(native->layout, native->debug_file, place);
}

const char *native_names_build_id(const struct native_names *native)
{
	return native->layout && *native->layout->build_id ? native->layout->build_id : NULL;
}

bool native_names_is_retired(const struct native_names *native)
{
	return binary_is_retired(native->binary);
}

void native_names_trim(struct native_names *native, size_t excess)
{
	debug_info_trim(native->dwarf, excess);
}

void native_names_rest(struct native_names *native)
{
	debug_info_rest(native->dwarf);
}

void native_names_close_dwarf(struct native_names *native)
{
	if (native->dwarf)
		native->dwarf_opened = false;
	debug_info_destroy(TAKE_PTR(native->dwarf));
}

size_t native_names_memory(const struct native_names *native)
{
	size_t memory = sizeof(*native) + elf_layout_memory(native->layout) +
			elf_layout_memory(native->debug_file) +
			functions_memory(&native->functions) + debug_info_memory(native->dwarf) +
			answers_memory(&native->answers);

	if (native->minidebug)
		memory += binary_size(native->minidebug->binary);
	return memory + (native->go ? GOPCLNTAB_MEMORY : 0);
}

size_t native_names_descriptors(const struct native_names *native)
{
	const struct elf_layout *files[] = { native->debug_file, native->minidebug };
	size_t count = debug_info_descriptors(native->dwarf);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		count += files[i] && files[i]->owns_descriptor;
	return count;
}

struct name_sources native_names_describe(struct native_names *native)
{
	if (!native->layout)
		return (struct name_sources){ .best = NAMES_NONE };
	if (native->go)
		return (struct name_sources){ .best = NAMES_GOPCLNTAB, .has_inlines = true };
	read_symbols(native);
	return (struct name_sources){
		.best = native->source,
		.has_inlines = open_dwarf(native),
		.debug_file = native->debug_file ? binary_path(native->debug_file->binary) : NULL,
	};
}
