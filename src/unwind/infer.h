/* Rules for code that has no table, such as musl's, worked out from its instructions. */
#pragma once

#include "unwind/canvas.h"

/* Whether a blank run is long enough to be more than padding or start-up stubs. */
bool infer_has_missing_code(const struct canvas *canvas);
/* Paints all the blank code but padding. What cannot be proven gets UNWIND_RULE_NO_FRAME. */
void infer_paint(struct canvas *canvas);
