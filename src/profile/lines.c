#include "profile/lines.h"

#include "profile/detail.h"

bool profile_shows_lines(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame_shown_line(frame) != frame_function_line(profile, frame))
			return true;
	}
	return false;
}

static void drop_line(UNUSED void *context, struct profile *into, struct frame frame,
		      frame_list *frames)
{
	frame.line = frame_function_line(into, &frame);
	if (frame.line)
		frame.start = 0; /* so that its lines become one frame */
	array_push(frames, profile_add_frame(into, &frame));
}

struct profile *profile_without_lines(const struct profile *profile)
{
	return profile_map_frames(profile, drop_line, NULL);
}
