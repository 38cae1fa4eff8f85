/*
 * Samples on their way from the collector's thread to naming. Addresses have been turned into
 * files and offsets, so nothing here depends on a process that may be gone.
 */
#pragma once

#include <stdatomic.h>

#include "base/intern.h"
#include "process/handle.h"
#include "process/owner.h"
#include "runtime.h"
#include "sampler/drain.h"
#include "sampler/heap_maps.h"
#include "session/stats.h"
#include "symbols/symbolizer.h"

struct raw_frame {
	struct binary *binary; /* NULL for anonymous or unknown memory */
	uint64_t offset; /* in the file; without one, the address or the tagged word's value */
	uint64_t second; /* a tagged frame's second word, or 0 */
	enum runtime_id runtime; /* whose tagged frame it is, or RUNTIME_NONE */
	bool anonymous;
};

/* Why a stack has fewer user frames than its walk gave, or ends in one that has no place. */
enum stack_cut {
	CUT_NONE,
	CUT_AT_MAX_DEPTH,
	CUT_AT_UNKNOWN_CODE, /* what was mapped at an address is not known for sure */
	CUT_AT_DATA,	     /* a chain of frame pointers ran on into memory that holds no code */
};

/* All lists are leaf first. */
struct raw_stack {
	atomic_uint refs;
	enum unwind_outcome outcome; /* of the walk */
	enum stack_cut cut;
	bool is_waiting;   /* its user frames are yet to come; naming never sees such a stack */
	bool is_shortened; /* its outer frames were dropped for lack of memory */
	uint32_t held;	   /* the bytes that MEMORY_STACKS holds for it */
	struct time_span when;
	struct process_handle *process; /* if a frame is anonymous */
	struct process_owner owner;	/* if `has_owner` */
	bool has_owner;
	ARRAY(struct raw_frame) user;
	address_list kernel;
	address_list side;
	enum runtime_id side_runtime;
	struct variable_place lock; /* that it waits for; it may have no binary */
};

typedef ARRAY(struct raw_stack *) raw_stack_list;

struct raw_stack *raw_stack_create(enum unwind_outcome outcome, struct time_span when);
/* Both accept NULL. */
struct raw_stack *raw_stack_ref(struct raw_stack *stack);
void raw_stack_unref(struct raw_stack *stack);
/* The memory that it holds. Accepts NULL. */
size_t raw_stack_bytes(const struct raw_stack *stack);

/* The user frames that a stack keeps when memory is short, and as many of its side stack. */
enum {
	SHORT_STACK_FRAMES = 4
};

/* Call it after adding frames. Where memory is short, it drops the outer ones. */
void raw_stack_fit(struct raw_stack *stack);

/* Strings of the batch. */
struct raw_cgroup {
	uint32_t path, container, pod, pod_namespace, unit;
};

/* How a wait ended, under --wakers and --locks. */
struct raw_ending {
	enum join how;
	uint32_t waker; /* a sample of the batch, whose key is of JOIN_WAKER; or NO_WAKER */
};

#define NO_WAKER UINT32_MAX

struct raw_sample {
	struct count_key key;
	struct sample_count count;
	struct raw_stack *stack; /* NULL unless the key's kind is COUNT_SAMPLES */
	struct raw_cgroup cgroup;
	struct raw_ending ending;
};

/* One drain. */
struct raw_batch {
	struct raw_batch *next;
	uint64_t start, end; /* on the monotonic clock */
	ARRAY(struct raw_sample) samples;
	raw_stack_list sleepers; /* the stacks of waits that a later batch may count */
	site_reports sites;	 /* under --heap and --alloc. A full queue never drops these. */
	struct cpu_tally tally;
	uint64_t
		names_progress; /* once the runtimes' feed shows it, the samples' names are in it */
	struct intern strings;
	ARRAY(struct kernel_symbol_event) kernel_symbols;
	uint64_t kernel_symbols_lost;
	/*
	 * Where the queue was full: the samples that it had. Their weight is in the tally's lost
	 * weight.
	 */
	uint64_t dropped;
	bool only_totals;
	size_t bytes; /* for the queue */
};

struct raw_batch *raw_batch_create(void);
void raw_batch_destroy(struct raw_batch *batch);
/* Past about 2 MB of them, it only counts the event as lost. */
void raw_batch_add_kernel_symbol(struct raw_batch *batch, const struct kernel_symbol_event *event);
