#include "symbols/native.h"

#include <elf.h>

#include "elf/stubs.h"
#include "symbols/functions.h"

struct native_names {
	struct binary *binary;
	struct elf_layout *layout; /* NULL if the file is no ELF */
	struct functions functions;
};

struct native_names *native_names_create(struct binary *binary)
{
	struct native_names *native = xcalloc(1, sizeof(*native));

	native->binary = binary_ref(binary);
	native->layout = elf_layout_create(binary);
	if (!native->layout)
		return native;
	functions_init(&native->functions, native->layout);
	functions_add(&native->functions, native->layout, SHT_SYMTAB);
	functions_add(&native->functions, native->layout, SHT_DYNSYM);
	functions_finish(&native->functions);
	return native;
}

void native_names_destroy(struct native_names *native)
{
	if (!native)
		return;
	functions_deinit(&native->functions);
	elf_layout_destroy(native->layout);
	binary_unref(native->binary);
	free(native);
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
	AUTO_FREE char *symbol = NULL;
	uint64_t address;

	if (!native->layout || !elf_offset_to_address(native->layout, offset, &address))
		return;
	if (elf_is_plt(native->layout, address)) {
		add_plt_frame(native, address, frames);
		return;
	}
	symbol = functions_find(&native->functions, address);
	if (symbol)
		frames_add_symbol(frames, symbol, SYMBOL_OTHER);
}

const char *native_names_build_id(const struct native_names *native)
{
	return native->layout && *native->layout->build_id ? native->layout->build_id : NULL;
}

bool native_names_is_retired(const struct native_names *native)
{
	return binary_is_retired(native->binary);
}

size_t native_names_memory(const struct native_names *native)
{
	return sizeof(*native) + elf_layout_memory(native->layout) +
	       functions_memory(&native->functions);
}
