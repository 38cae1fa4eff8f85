/* Every frame's text, made once. Frames that read the same share an ID. */
#pragma once

#include "profile/frame_text.h"

struct frame_names {
	struct intern texts;
	uint32_t *of_frame; /* text IDs, by frame ID */
};

/* `style` is of enum frame_text_style. Frames added later are not covered. */
void frame_names_init(struct frame_names *names, const struct profile *profile, unsigned style);
void frame_names_deinit(struct frame_names *names);

static inline void frame_names_write(struct writer *out, const struct frame_names *names,
				     uint32_t text)
{
	writer_bytes(out, intern_get(&names->texts, text), intern_size(&names->texts, text));
}
