/*
 * Tells how old a store's profiles are, whatever has been done to the wall clock.
 *
 * A profile's name holds the wall clock's time. If ages came from names, a clock that was wrong for
 * a moment would make the whole store look expired. So ages are measured in uptime, which nobody
 * can set. A small file in the store carries them to the next agent. docs/agent.md has its format.
 */
#pragma once

#include "agent/store_format.h"
#include "base/log.h"

/* Both clocks at one moment. */
struct clock_reading {
	int64_t wall_ms;
	int64_t uptime_ms;
};

struct clock_reading clock_reading_now(void);

/* Profiles that were written one after another, with no jump of the clock between them. */
struct profile_run {
	int64_t first_end_ms, last_end_ms;	   /* as their names tell */
	int64_t first_written_ms, last_written_ms; /* uptime; negative in an earlier boot */
};

struct store_clock {
	const struct log *log;
	struct clock_reading last;
	ARRAY(struct profile_run) runs;
	/* Before the start, the machine was off for this long or its clock was set forward. */
	int64_t uncounted_ms;
};

/*
 * Reads what the last agent left in `folder`, and dates those of `entries` that it does not cover.
 */
void store_clock_load(struct store_clock *clock, int folder, const store_entry_list *entries,
		      struct clock_reading now);
void store_clock_deinit(struct store_clock *clock);

/* The uptime at which one of the loaded entries was written. In doubt, the later time. */
int64_t store_clock_written(const struct store_clock *clock, struct store_entry entry);

/* Logs a jump of the wall clock since the last reading. */
void store_clock_advance(struct store_clock *clock, struct clock_reading now);
/* Saves that `entry` is being written, and forgets the profiles from before `oldest_written_ms`. */
void store_clock_record(struct store_clock *clock, int folder, struct store_entry entry,
			int64_t oldest_written_ms);
