/* Runs DWARF call frame instructions, and paints the rules that result. */
#pragma once

#include "unwind/canvas.h"
#include "unwind/cfi_section.h"

/* A function whose record is damaged gets UNWIND_RULE_UNSUPPORTED. */
void cfi_paint(struct cfi_section *section, struct canvas *canvas);
