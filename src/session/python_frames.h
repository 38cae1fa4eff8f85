/* Naming's part in Python frames: it puts them into a sample's user stack. */
#pragma once

#include "profile/profile.h"
#include "session/postponed.h"
#include "session/python_finder.h"
#include "symbols/python/splice.h"

struct python_namer {
	struct python_finder *finder; /* borrowed; NULL if there are no Python frames */
	struct profile *profile;      /* whose IDs `named` holds */
	struct table named;
	ARRAY(uint8_t) frame_roles; /* by frame: its enum python_role plus one, or 0 */
	struct table files;
	uint64_t aged_at;

	/* Of the sample in hand. */
	ARRAY(uint8_t) roles;
	python_step_list steps;
	frame_list native;
};

void python_namer_init(struct python_namer *namer, struct python_finder *finder);
void python_namer_deinit(struct python_namer *namer);
/* Call it for a new profile, and now and then, so that the caches stay bounded. */
void python_namer_reset(struct python_namer *namer, struct profile *profile);

/* For a stack with Python frames: call with the frames of each native address, root first. */
void python_namer_note(struct python_namer *namer, const struct raw_frame *address, bool has_name,
		       const uint32_t *frames, size_t count);
/*
 * Then this rewrites those frames, which end `stack`, and moves `unnamed` with them. `whole` says
 * whether they reach their root; it returns the same of the result.
 */
bool python_namer_splice(struct python_namer *namer, const address_list *words, bool whole,
			 frame_list *stack, unnamed_frame_list *unnamed);

/* Call after each batch, with the time at which it began. */
void python_namer_end_batch(struct python_namer *namer, uint64_t start);
