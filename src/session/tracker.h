/* Keeps the process table current, and turns a sample's addresses into files and offsets. */
#pragma once

#include "process/cgroup_names.h"
#include "process/table.h"
#include "sampler/sampler.h"
#include "session/python_finder.h"
#include "session/raw.h"

struct tracker {
	struct sampler *sampler;
	struct process_table *processes;
	struct cgroup_names *cgroups; /* borrowed; NULL unless samples are labelled with them */
	struct python_finder *python; /* borrowed, or NULL */
	uint64_t known_until;	      /* every change up to here has been applied */
	uint64_t last_mapped;
	ARRAY(struct kernel_symbol_event) kernel_symbols; /* for the next batch */
};

/* `tracker` must not move afterwards. */
void tracker_init(struct tracker *tracker, struct sampler *sampler, const struct target *target,
		  struct cgroup_names *cgroups);
void tracker_deinit(struct tracker *tracker);

void tracker_catch_up(struct tracker *tracker);
/* After a record of a mapping, others are left to gather until then, to save wake-ups. */
uint64_t tracker_rest_until(const struct tracker *tracker);
/* Finds the interpreters of the processes that the user named, so that no sample lacks its frames.
 */
void tracker_meet_targets(struct tracker *tracker);
/* The process that a sample came from, or NULL. `tid` may be 0. */
struct process *tracker_find(struct tracker *tracker, const struct count_key *key, pid_t tid,
			     uint64_t time);
/* Learns what is needed of a process while it is still there. */
struct process *tracker_meet(struct tracker *tracker, const struct process_record *record);

/*
 * Fills `stack->user`, and corrects its outcome. The mappings must have held since `since`, and
 * through the stack's own time. `process` may be NULL.
 *
 * Where frames were found `by_tables`, those above one of uncertain code cannot be trusted.
 */
void tracker_resolve(struct process *process, const uint64_t *addresses, size_t count,
		     uint64_t since, bool by_tables, struct raw_stack *stack);
