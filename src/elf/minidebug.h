/* MiniDebugInfo: a small xz-compressed ELF file of symbols, inside a stripped one. */
#pragma once

#include "elf/layout.h"

/* The inner file, in memory, for the caller to destroy. NULL if there is none. */
struct elf_layout *minidebug_open(const struct elf_layout *layout);
