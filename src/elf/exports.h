/* Rules out that a file exports a symbol, without reading its symbol table. */
#pragma once

#include "elf/layout.h"

/* A few small reads. False is certain; true is likely. */
bool elf_may_export(const struct elf_layout *layout, const char *name);
