/* Code that is returned to without a call, or returns without one, known by its instructions. */
#pragma once

#include "unwind/draft.h"

/* Replaces other rules: a table that covers such code seldom describes it. */
void trampolines_fill(struct draft *draft);
