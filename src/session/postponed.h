/*
 * Samples in generated code that has no name yet. A runtime tells of its code late: V8 buffers
 * its jitdump, and a JVM writes its map only when asked. What had a name at once keeps it, since
 * a perf map's later entry for the same address is other code.
 */
#pragma once

#include "session/findings.h"
#include "session/frames.h"

/* The frame at `index` stands in for this address. */
struct unnamed_frame {
	size_t index;
	uint64_t address;
};

typedef ARRAY(struct unnamed_frame) unnamed_frame_list;

struct postponed_sample {
	struct process_handle *process;
	struct time_span when;
	uint64_t wall_time;
	uint32_t labels;
	uint32_t group_stack;
	double values[2];
	frame_list frames;
	unnamed_frame_list unnamed;
};

struct postponed {
	ARRAY(struct postponed_sample) samples;
	size_t bytes;
};

void postponed_deinit(struct postponed *postponed);

/* Copies the sample. */
void postponed_add(struct postponed *postponed, const struct postponed_sample *sample);
bool postponed_is_full(const struct postponed *postponed);
/* Tries the names again, and adds every sample to the namer's profile. */
void postponed_settle(struct postponed *postponed, struct frame_namer *namer,
		      struct findings *findings);
