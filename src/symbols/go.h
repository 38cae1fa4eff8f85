/* Names of Go code, from the table that the runtime keeps for its own tracebacks. */
#pragma once

#include "elf/gopclntab.h"
#include "symbols/frames.h"

/* False if the link-time address is not Go's, as in C code linked in by cgo. */
bool go_add_frames(struct gopclntab *table, uint64_t address, struct frames *frames);
