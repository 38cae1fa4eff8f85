/*
 * Cost is taken to be proportional to frequency. It is not quite, as some of it is fixed, so a
 * step down may fall short and be repeated, and a step up is always safe.
 */
#include "agent/governor.h"

#include <math.h>

#include "base/clock.h"
#include "base/macros.h"

#define MIN_WINDOW_NS (400 * NS_PER_MS)
/* Shares of the limit. The gap between them keeps the frequency from swinging. */
#define AIM 0.8
#define RAISE_BELOW 0.6
/* One costly window, such as one that read a large symbol table, must not end sampling. */
#define MAX_STEP_DOWN 8.0
#define MAX_STEP_UP 4.0

static uint64_t cost_of(const struct session_stats *stats)
{
	return stats->user_ns + stats->system_ns + stats->bpf_ns;
}

struct governor governor_start(double limit_percent, const struct session_stats *stats)
{
	return (struct governor){ .limit = limit_percent,
				  .wanted = stats->frequency,
				  .cost_ns = cost_of(stats),
				  .elapsed_ns = stats->elapsed_ns };
}

uint64_t governor_update(struct governor *governor, const struct session_stats *stats)
{
	uint64_t cost = MAX(cost_of(stats), governor->cost_ns);
	double frequency = (double)stats->frequency, window, step;

	if (stats->elapsed_ns < governor->elapsed_ns + MIN_WINDOW_NS)
		return stats->frequency;
	window = (double)(stats->elapsed_ns - governor->elapsed_ns) * MAX(stats->cpus, 1);
	governor->overhead = 100 * (double)(cost - governor->cost_ns) / window;
	governor->cost_ns = cost;
	governor->elapsed_ns = stats->elapsed_ns;
	if (!governor->wanted)
		return stats->frequency;

	step = governor->overhead > 0 ? AIM * governor->limit / governor->overhead : MAX_STEP_UP;
	if (governor->overhead > governor->limit)
		frequency = floor(frequency * fmax(step, 1 / MAX_STEP_DOWN));
	else if (governor->overhead < RAISE_BELOW * governor->limit)
		frequency = ceil(frequency * fmin(step, MAX_STEP_UP));
	return CLAMP((uint64_t)frequency, 1, governor->wanted);
}
