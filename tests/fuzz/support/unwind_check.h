/* Builds a small ELF file's table, checks its shape, and walks stacks that start in its code. */
#pragma once

#include "small_elf.h"

/* The first part must be the code. `stack` gives the stack's words, two bytes each. */
void unwind_check(struct binary *binary, uint8_t kind, size_t code_size, struct cursor stack);
