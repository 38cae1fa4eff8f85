/* From raw stacks to a profile's frames. Each distinct address is named once. */
#pragma once

#include "profile/profile.h"
#include "runtime/namer.h"
#include "sampler/plan.h"
#include "session/raw.h"

/* Stands where frames, or a frame's name, were left out for lack of memory. */
#define FRAME_NAME_MEMORY_LIMIT "[memory limit]"

struct frame_namer {
	struct symbolizer *symbolizer; /* borrowed, like the next three */
	struct runtime_namer *runtimes;
	const struct symbol_options *options;
	const struct sampler_plan *plan;
	struct profile *profile; /* whose IDs the cache holds */
	struct table named;
	frame_list runs;
	size_t name_limit;	 /* as profile_has_room_for_names() takes it */
	enum omission omitted;	 /* the worst that added frames have lacked; the caller resets it */
	unsigned named_runtimes; /* a RUNTIME_BIT for each that has ever named a frame */
};

void frame_namer_init(struct frame_namer *namer, struct symbolizer *symbolizer,
		      struct runtime_namer *runtimes, const struct symbol_options *options,
		      const struct sampler_plan *plan);
void frame_namer_deinit(struct frame_namer *namer);
/* Call it for a new profile, and now and then, so that the cache stays bounded. */
void frame_namer_reset(struct frame_namer *namer, struct profile *profile);

/* These append to `frames`, outermost first. They return whether the address has a name. */
bool frame_namer_add_user(struct frame_namer *namer, const struct raw_stack *stack,
			  const struct raw_frame *frame, frame_list *frames);
bool frame_namer_add_jit(struct frame_namer *namer, struct process_handle *process,
			 uint64_t address, struct time_span when, frame_list *frames);
bool frame_namer_add_runtime(struct frame_namer *namer, enum runtime_id runtime, uint64_t value,
			     uint64_t second, frame_list *frames);
/* The whole kernel stack, without the frames of the tracing itself. */
void frame_namer_add_kernel(struct frame_namer *namer, const struct raw_stack *stack,
			    frame_list *frames);

/* Keeps the names of these stacks' runtime frames from being forgotten at the batch's end. */
void frame_namer_keep_names(struct frame_namer *namer, const raw_stack_list *stacks);

/* Whether a stack that starts with these user frames starts where a program or thread does. */
bool frames_start_at_entry(const struct profile *profile, const uint32_t *frames, size_t count);
