/* Naming's part in side stacks: it puts their frames into a sample's user stack. */
#pragma once

#include "session/name/late_names.h"

struct side_namer {
	struct frame_namer *frames; /* borrowed */
	/* By frame and runtime: its enum splice_role plus one, or 0 if that is not known yet. */
	ARRAY(uint8_t) known_roles;

	/* Of the sample in hand. */
	ARRAY(uint8_t) roles;
	splice_step_list steps;
	frame_list native;
	bool lacks_names; /* in its side stack, as side_namer_splice() found */
};

void side_namer_deinit(struct side_namer *namer);
/* Call it whenever the frame namer is reset. */
void side_namer_reset(struct side_namer *namer);

/* For a sample with a side stack: call with the frames of each native address, root first. */
void side_namer_note(struct side_namer *namer, const struct raw_stack *raw,
		     const struct raw_frame *address, bool has_name, const uint32_t *frames,
		     size_t count);
/*
 * Then this rewrites those frames, which end `stack`, and moves `unnamed` with them. `whole` says
 * whether they reach their root; it returns the same of the result.
 */
bool side_namer_splice(struct side_namer *namer, const struct raw_stack *raw, bool whole,
		       frame_list *stack, unnamed_frame_list *unnamed);
/* After that: false if the native leaf was the eval loop, whose place a script's frame took. */
bool side_namer_kept_leaf(const struct side_namer *namer);
