/* The stubs of a procedure linkage table, for which only some linkers write call frame records. */
#pragma once

#include "unwind/canvas.h"

void plt_paint(struct canvas *canvas);
