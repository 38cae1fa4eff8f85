/* Rules for Go code, from the runtime's own table of stack pointer offsets. */
#pragma once

#include "elf/gopclntab.h"
#include "unwind/canvas.h"

void go_paint(struct gopclntab *table, struct canvas *canvas);
