#include "symbols/native.h"

#include <elf.h>

#include "elf/minidebug.h"
#include "elf/stubs.h"
#include "symbols/functions.h"
#include "symbols/go.h"

enum {
	/* What a Go table's buffers usually come to. */
	GO_TABLE_MEMORY = 64 << 10
};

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
};

struct native_names *native_names_create(struct binary *binary, const struct debug_search *search)
{
	struct native_names *native = xcalloc(1, sizeof(*native));

	native->binary = binary_ref(binary);
	native->search = search;
	native->layout = elf_layout_create(binary);
	if (native->layout)
		native->go = gopclntab_create(native->layout);
	return native;
}

void native_names_destroy(struct native_names *native)
{
	if (!native)
		return;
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

static void read_symbols(struct native_names *native)
{
	if (native->symbols_read)
		return;
	native->symbols_read = true;
	if (!elf_find_section(native->layout, ".debug_info"))
		native->debug_file = debug_file_find(native->layout, native->search);
	functions_init(&native->functions, native->layout);
	native->source = add_full_table(native);
	/* A .symtab that still has its local symbols has the exported ones too. */
	if ((native->source < NAMES_SYMTAB || !native->functions.has_locals) &&
	    functions_add(&native->functions, native->layout, SHT_DYNSYM))
		native->source = MAX(native->source, NAMES_DYNSYM);
	functions_finish(&native->functions);
}

static struct debug_info *open_dwarf(struct native_names *native)
{
	const struct elf_layout *layout = native->debug_file ?: native->layout;

	if (!native->dwarf_opened) {
		struct error err = { 0 };

		native->dwarf_opened = true;
		native->dwarf = debug_info_create(layout, native->search, &err);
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

	if (!elf_plt_target(native->layout, address, &target))
		return;
	symbol = target.name ?: functions_find(&native->functions, target.resolver);
	if (!symbol)
		return;
	frame = frames_add_symbol(frames, symbol, SYMBOL_OTHER);
	frame->name = frames_keep(frames, xasprintf("%s@plt", frame->name));
}

void native_names_find(struct native_names *native, uint64_t offset, struct frames *frames)
{
	const struct symbol_options *options = frames->options;
	AUTO_FREE char *symbol = NULL;
	uint64_t address;

	if (!native->layout || !elf_offset_to_address(native->layout, offset, &address) ||
	    (native->go && go_add_frames(native->go, address, frames)))
		return;
	read_symbols(native);
	if (elf_is_plt(native->layout, address)) {
		add_plt_frame(native, address, frames);
		return;
	}
	symbol = functions_find(&native->functions, address);
	if (symbol)
		frames_add_symbol(frames, symbol, SYMBOL_OTHER);
	if ((!symbol || options->lines || !options->no_inline) && open_dwarf(native))
		frames_add_dwarf(frames, native->dwarf, address);
}

const char *native_names_build_id(const struct native_names *native)
{
	return native->layout && *native->layout->build_id ? native->layout->build_id : NULL;
}

bool native_names_is_retired(const struct native_names *native)
{
	return binary_is_retired(native->binary);
}

void native_names_trim(struct native_names *native)
{
	debug_info_trim(native->dwarf);
}

size_t native_names_memory(const struct native_names *native)
{
	size_t memory = sizeof(*native) + elf_layout_memory(native->layout) +
			elf_layout_memory(native->debug_file) +
			functions_memory(&native->functions) + debug_info_memory(native->dwarf);

	if (native->minidebug)
		memory += binary_size(native->minidebug->binary);
	return memory + (native->go ? GO_TABLE_MEMORY : 0);
}

size_t native_names_descriptors(const struct native_names *native)
{
	const struct elf_layout *files[] = { native->debug_file, native->minidebug,
					     debug_info_shared_file(native->dwarf) };
	size_t count = 0;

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
