/* How a frame reads, in every output. */
#pragma once

#include "base/writer.h"
#include "profile/profile.h"

enum frame_text_style {
	FRAME_TEXT_DISPLAY = 0,	      /* `name`, `name (file.py)` or `name (file.c:12)` */
	FRAME_TEXT_FOLDED = 1 << 0,   /* with ':' for ';' */
	FRAME_TEXT_SUFFIXED = 1 << 1, /* with _[k], _[j] or _[i] */
	FRAME_TEXT_NO_LINE = 1 << 2,  /* the function's text, `name (file.c)`; see frame_line.h */
};

void frame_text_write(struct writer *out, const struct profile *profile, uint32_t frame,
		      unsigned style);
