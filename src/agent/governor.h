/* --max-overhead: lowers the frequency while profiling costs too much, and then restores it. */
#pragma once

#include "session/stats.h"

struct governor {
	double limit;	 /* percent of the machine's CPU time */
	uint64_t wanted; /* Hz; 0 when sampling by period, which cannot be governed */
	double overhead; /* percent, over the last window */
	uint64_t cost_ns;
	uint64_t elapsed_ns;
};

/* Call once sampling has started, so that the cost of loading is left out. */
struct governor governor_start(double limit_percent, const struct session_stats *stats);
/*
 * The frequency to sample at from now on; pass it to session_set_frequency() if it differs from
 * `stats->frequency`. Call it right after collecting, so that each window holds a drain's cost.
 */
uint64_t governor_update(struct governor *governor, const struct session_stats *stats);
