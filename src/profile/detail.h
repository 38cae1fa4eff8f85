/*
 * Addresses and hidden source lines tell apart frames that read the same, so they multiply a
 * profile's stacks. A profile carries only as much of them as its outputs need.
 */
#pragma once

#include "profile/profile.h"

/* Each has all that the ones before it have. */
enum frame_detail {
	DETAIL_NONE,
	DETAIL_OFFSETS,	 /* where each nameless frame's function starts */
	DETAIL_NAMELESS, /* each nameless frame's address, to name it later */
	DETAIL_ALL,	 /* every frame's address, source line and function's first line */
};

/* Clears what `detail` leaves out. */
void frame_reduce(const struct profile *profile, struct frame *frame, enum frame_detail detail);
/* Names a nameless frame `[libz.so.1+0x4a10]`, if its function's start is known. */
void frame_show_offset(struct profile *profile, struct frame *frame);

bool profile_has_nameless(const struct profile *profile);

/* A copy with less detail, or NULL if nothing would change. */
struct profile *profile_reduced(const struct profile *profile, enum frame_detail detail,
				bool show_offsets);

/*
 * Appends the IDs of the frames that take the place of `frame`, outermost first. The strings and
 * the module of `frame` have the same IDs in `into`.
 */
typedef void frame_mapper(void *context, struct profile *into, struct frame frame,
			  frame_list *frames);
/* A copy in which each frame has been replaced. */
struct profile *profile_map_frames(const struct profile *profile, frame_mapper *map, void *context);
