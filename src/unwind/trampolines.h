/* Code that the kernel or the C library returns to without a call, known by its instructions. */
#pragma once

#include "unwind/canvas.h"

/* Paints over other rules: a table that covers such code seldom describes it. */
void trampolines_paint(struct canvas *canvas);
