/*
 * Which line a frame's text shows, and which its function's does.
 *
 * A function's text has no line, unless it is an anonymous JavaScript function. Only its first line
 * tells that from the others in its file: `<anonymous> (a.js:12)`. Under --lines such a frame's
 * `line` is the one that ran, and its `start` is the first. Folded text has no `start`, so there
 * each line counts as a function.
 */
#pragma once

#include <string.h>

#include "profile/profile.h"

/* The line that the frame's text shows, or 0. */
static inline uint32_t frame_shown_line(const struct frame *frame)
{
	return (frame->flags & FRAME_SHOW_SOURCE) && frame->file ? frame->line : 0;
}

/* The line that stays in the text of the frame's function: 0 unless that is anonymous. */
static inline uint32_t frame_function_line(const struct profile *profile, const struct frame *frame)
{
	if (!frame_shown_line(frame) ||
	    strcmp(profile_string(profile, frame->name), FRAME_NAME_ANONYMOUS) != 0)
		return 0;
	return frame->start ?: frame->line;
}

/* The same, unless it is the line that the frame shows anyway. This is what `start` must keep. */
static inline uint32_t frame_hidden_start(const struct profile *profile, const struct frame *frame)
{
	const uint32_t start = frame_function_line(profile, frame);

	return start == frame->line ? 0 : start;
}
