/*
 * Samples on their way from the collector's thread to naming. Addresses have been turned into
 * files and offsets, so nothing here depends on a process that may be gone.
 */
#pragma once

#include <stdatomic.h>

#include "base/intern.h"
#include "process/handle.h"
#include "sampler/drain.h"
#include "session/stats.h"
#include "symbols/symbolizer.h"

struct raw_frame {
	struct binary *binary; /* NULL for anonymous or unknown memory */
	uint64_t offset;       /* in the file; without one, the address */
	bool anonymous;
};

/* All lists are leaf first. */
struct raw_stack {
	atomic_uint refs;
	enum unwind_outcome outcome;
	struct time_span when;
	struct process_handle *process; /* if a frame is anonymous */
	ARRAY(struct raw_frame) user;
	address_list kernel;
	address_list python;
};

struct raw_stack *raw_stack_create(enum unwind_outcome outcome, struct time_span when);
/* Both accept NULL. */
struct raw_stack *raw_stack_ref(struct raw_stack *stack);
void raw_stack_unref(struct raw_stack *stack);

/* Strings of the batch. */
struct raw_cgroup {
	uint32_t path, container, pod, pod_namespace, unit;
};

struct raw_sample {
	struct count_key key;
	struct sample_count count;
	struct raw_stack *stack; /* NULL unless the key's kind is COUNT_SAMPLES */
	struct raw_cgroup cgroup;
};

/* One drain. */
struct raw_batch {
	struct raw_batch *next;
	uint64_t start, end; /* on the monotonic clock */
	ARRAY(struct raw_sample) samples;
	struct cpu_tally tally;
	struct intern strings;
	ARRAY(struct kernel_symbol_event) kernel_symbols;
};

void raw_batch_destroy(struct raw_batch *batch);
