/*
 * A profile's frames in name order. Frames that read the same in folded text share a rank, as a
 * flame graph draws them as one even if their modules or hidden line numbers differ.
 */
#pragma once

#include "profile/profile.h"

struct frame_order {
	uint32_t *ranks;  /* by frame ID; from 1, with 0 for frame 0 */
	uint32_t *frames; /* by rank: the first frame that has it */
	uint32_t count;	  /* of ranks, 0 included */
};

struct frame_order frame_order_make(const struct profile *profile);
void frame_order_deinit(struct frame_order *order);
