/*
 * Under --lines a function is several frames, one for each line. Tables and comparisons go by the
 * function: its cost is the sum over its lines, and lines move whenever the source is edited.
 */
#pragma once

#include "profile/profile.h"

/* The line that the frame's text shows, or 0. */
static inline uint32_t frame_shown_line(const struct frame *frame)
{
	return (frame->flags & FRAME_SHOW_SOURCE) && frame->file ? frame->line : 0;
}

bool profile_shows_lines(const struct profile *profile);
/* A copy in which `f (a.c:12)` reads `f (a.c)`, for the caller to destroy. */
struct profile *profile_without_lines(const struct profile *profile);
