#include "profile/frame_names.h"

void frame_names_init(struct frame_names *names, const struct profile *profile, unsigned style)
{
	AUTO(writer_deinit) struct writer text = { 0 };

	*names = (struct frame_names){ .of_frame = xcalloc(profile->frames.len, sizeof(uint32_t)) };
	for (uint32_t id = 0; id < profile->frames.len; id++) {
		text.len = 0;
		frame_text_write(&text, profile, id, style);
		if (!text.len)
			writer_string(&text, FRAME_NAME_UNKNOWN);
		names->of_frame[id] = intern_bytes(&names->texts, text.data, text.len);
	}
}

void frame_names_deinit(struct frame_names *names)
{
	intern_deinit(&names->texts);
	free(names->of_frame);
}
