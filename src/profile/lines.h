/*
 * Under --lines a function is several frames, one for each line. Tables and comparisons go by the
 * function: its cost is the sum over its lines, and lines move whenever the source is edited.
 */
#pragma once

#include "profile/frame_line.h"

/* Whether any frame shows a line that its function's text does not. */
bool profile_shows_lines(const struct profile *profile);
/* A copy in which `f (a.c:12)` reads `f (a.c)`, for the caller to destroy. */
struct profile *profile_without_lines(const struct profile *profile);
