/* Inlined functions and source lines of the running kernel, from its debug build. */
#pragma once

#include "symbols/frames.h"

struct vmlinux;

/* `text_start` is where _stext is now. NULL if no vmlinux matches. Borrows `search`. */
struct vmlinux *vmlinux_find(const struct debug_search *search, uint64_t text_start);
void vmlinux_destroy(struct vmlinux *vmlinux);

/* `frames` holds the function that kallsyms gave. */
void vmlinux_add_detail(struct vmlinux *vmlinux, uint64_t address, struct frames *frames);
/* Gives back what is quick to read again. */
void vmlinux_trim(struct vmlinux *vmlinux);
