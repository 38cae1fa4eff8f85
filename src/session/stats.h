/* What became of a session's samples, and what they cost. All counts run from its start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "heap/stats.h"
#include "unwind.h"

enum loss_cause {
	LOSS_COUNTS_FULL, /* no room for another distinct sample */
	LOSS_STACKS_FULL, /* no room for its stack */
	LOSS_MAP_BUSY,	  /* the sample interrupted another user of the map */
	LOSS_MISSED,	  /* the kernel did not run the BPF program for a hit */
	LOSS_QUEUE_FULL,  /* naming, or whoever reads the output, had fallen too far behind */
	LOSS_CAUSE_COUNT,
};

/* What a sample lacks because memory or CPU time was short. Each is worse than the one before. */
enum omission {
	OMITS_NOTHING,
	OMITS_INLINES, /* a frame's inlined calls, and its line */
	OMITS_NAMES,
	OMITS_FRAMES,
	OMISSION_COUNT,
};

struct session_stats {
	/* taken = counted + all of lost[] */
	uint64_t taken;
	uint64_t counted;
	uint64_t lost[LOSS_CAUSE_COUNT];
	/* counted = in_kernel + deferred = all of outcomes[] */
	uint64_t in_kernel;
	uint64_t deferred;
	uint64_t outcomes[UNWIND_OUTCOME_COUNT];
	uint64_t whole;			   /* counted samples that are not [truncated] */
	uint64_t omitting[OMISSION_COUNT]; /* counted samples, by the worst that each lacks */

	uint64_t throttles;	       /* times that the kernel paused an event */
	uint64_t mapping_records_lost; /* some frames may lack names for it */
	uint64_t tasks_not_followed;   /* descendants, waits or system calls with no room */
	uint64_t hits_missed; /* by any task on the machine; in lost[] if all are targets */
	uint64_t drains;
	uint64_t table_pages_built;
	uint64_t table_pages_evicted;

	uint64_t frequency;  /* Hz, now; 0 when sampling by period */
	uint64_t elapsed_ns; /* spent sampling */
	unsigned cpus;	     /* online */
	uint64_t user_ns;    /* this process's CPU time */
	uint64_t system_ns;
	uint64_t bpf_ns; /* run time of the BPF programs */
	/* The parts of this process's time that samples do not cause; see base/cpu_account.h. */
	uint64_t upkeep_ns, reading_ns;
	uint64_t loading_ns; /* of the upkeep: the part of the start-up that was put off */
	uint64_t peak_rss_bytes;
	uint64_t map_bytes;
	struct heap_stats heap;
	uint64_t drain_bytes; /* the memory that a drain of full maps cannot do without */
};

uint64_t session_stats_lost(const struct session_stats *stats);
/* Stable snake_case words, for --stats and for metrics. */
const char *loss_cause_name(enum loss_cause cause);
const char *omission_name(enum omission omission);
const char *unwind_outcome_name(enum unwind_outcome outcome);
