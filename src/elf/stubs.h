/* Code that only jumps somewhere else: PLT entries, and the wrappers that the vDSO exports. */
#pragma once

#include "elf/layout.h"

struct plt_target {
	char *name;	   /* for the caller to free; NULL for an indirect function of this file */
	uint64_t resolver; /* the address of that function's resolver */
};

/* Whether the link-time address is in one of the PLT sections. */
bool elf_is_plt(const struct elf_layout *layout, uint64_t address);
/*
 * Decodes the entry to find its GOT slot, and takes the name from that slot's relocation, so no
 * linker's order of entries is assumed.
 */
bool elf_plt_target(const struct elf_layout *layout, uint64_t address, struct plt_target *target);

/* Whether the function does nothing but jump to `target`. */
bool elf_jump_target(const struct elf_layout *layout, uint64_t function, uint64_t *target);
