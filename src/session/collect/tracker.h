/* Keeps the process table current, and turns a sample's addresses into files and offsets. */
#pragma once

#include "base/table.h"
#include "process/cgroup_names.h"
#include "process/table.h"
#include "process/unloaded.h"
#include "runtime/finder.h"
#include "sampler/sampler.h"
#include "session/raw.h"

struct tracker {
	const struct sampler_plan *plan;
	struct publisher *publisher;
	struct sideband *sideband;
	struct process_table *processes;
	struct unloaded_check unloaded;
	struct cgroup_names *cgroups;	 /* borrowed; NULL unless samples are labelled with them */
	struct runtime_finder *runtimes; /* borrowed, or NULL */
	uint64_t known_until;		 /* every change up to here has been applied */
	uint64_t paced_until; /* when the wake-ups so far would have ended, at a slow pace */
	uint64_t last_mapped;
	uint64_t last_news; /* when a mapping last was of a runtime, a new file or replaced code */
	bool reads_owners;
	struct table owners;		    /* of the processes that have been sampled */
	ARRAY(struct process_record) unmet; /* of processes whose mappings are still being read */
	struct raw_batch *next_batch;	    /* it gathers the kernel's symbols until the drain */
};

/* `tracker` must not move afterwards. */
void tracker_init(struct tracker *tracker, struct sampler *sampler, const struct target *target,
		  struct cgroup_names *cgroups, struct workers *readers);
void tracker_deinit(struct tracker *tracker);

/* An empty batch, but for the kernel code that has come or gone since the last. */
struct raw_batch *tracker_take_batch(struct tracker *tracker);

void tracker_catch_up(struct tracker *tracker);
/* After a record of a mapping, others are left to gather until then, to save wake-ups. */
uint64_t tracker_rest_until(struct tracker *tracker);
/*
 * Has the runtimes of the processes that the user named found now, and not at their first samples.
 */
void tracker_meet_targets(struct tracker *tracker);
/* Takes in what the workers have found out. */
void tracker_settle(struct tracker *tracker);
/* The process that a sample came from, or NULL. `tid` may be 0. */
struct process *tracker_find(struct tracker *tracker, const struct count_key *key, pid_t tid,
			     uint64_t time);
/* Learns what is needed of a process while it is still there. */
struct process *tracker_meet(struct tracker *tracker, const struct process_record *record);

/* A user stack as a walk left it. */
struct walked_stack {
	const uint64_t *words; /* leaf first */
	size_t count;
	/* Unless it is 0, the frames were found by tables, which were published at this time. */
	uint64_t tables_time;
};

/*
 * Fills `stack->user`, by what was mapped throughout the stack's own time, and says in `stack->cut`
 * why it stopped early. `process` may be NULL.
 */
void tracker_resolve(const struct tracker *tracker, struct process *process,
		     struct walked_stack walked, struct raw_stack *stack);
