#include "symbols/vmlinux.h"

struct vmlinux {
	struct elf_layout *layout;
	struct debug_info *info;
	uint64_t slide; /* how far KASLR has moved it */
};

struct vmlinux *vmlinux_find(const struct debug_search *search, uint64_t text_start)
{
	AUTO_PTR(elf_layout) struct elf_layout *layout = NULL;
	struct vmlinux *vmlinux;
	struct debug_info *info;
	uint64_t linked_start;
	struct error err;

	layout = text_start ? debug_file_find_kernel(search) : NULL;
	if (!layout || !elf_find_symbol(layout, "_stext", &linked_start, NULL))
		return NULL;
	info = debug_info_create(layout, search, &err);
	if (!info) {
		log_note(search->log, "no inlined frames or lines from %s: %s",
			 binary_path(layout->binary), err.message);
		return NULL;
	}
	vmlinux = xmalloc(sizeof(*vmlinux));
	*vmlinux = (struct vmlinux){ TAKE_PTR(layout), info, text_start - linked_start };
	return vmlinux;
}

void vmlinux_destroy(struct vmlinux *vmlinux)
{
	if (!vmlinux)
		return;
	debug_info_destroy(vmlinux->info);
	elf_layout_destroy(vmlinux->layout);
	free(vmlinux);
}

void vmlinux_add_detail(struct vmlinux *vmlinux, uint64_t address, struct frames *frames)
{
	frames_add_dwarf(frames, vmlinux->info, address - vmlinux->slide);
}

void vmlinux_trim(struct vmlinux *vmlinux)
{
	debug_info_trim(vmlinux->info);
}
