#include "profile/lines.h"

#include "profile/detail.h"

bool profile_shows_lines(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		if (frame_shown_line(profile_frame(profile, id)))
			return true;
	}
	return false;
}

static void drop_line(UNUSED void *context, struct profile *into, struct frame frame,
		      frame_list *frames)
{
	frame.line = 0;
	array_push(frames, profile_add_frame(into, &frame));
}

struct profile *profile_without_lines(const struct profile *profile)
{
	return profile_map_frames(profile, drop_line, NULL);
}
