/* Rules for code that has no table, such as musl's, worked out from its instructions. */
#pragma once

#include "unwind/canvas.h"

/* How many blank bytes lie in runs long enough to be more than padding or start-up stubs. */
uint64_t infer_missing_bytes(const struct canvas *canvas);
/* Paints all the blank code but padding. What cannot be proven gets UNWIND_RULE_NO_FRAME. */
void infer_paint(struct canvas *canvas);
