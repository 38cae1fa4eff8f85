#include "agent/store_clock.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

#include "agent/whole_file.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define UNKNOWN_BOOT "unknown"
#define NOT_COVERED INT64_MIN
/* Larger numbers in the file are damage, and would overflow as nanoseconds. */
#define MAX_TIME_MS INT64_C(9000000000000)

enum {
	SMALLEST_JUMP_MS = 1000,
	SMALLEST_NOTED_GAP_MS = 10 * 60 * 1000,
	/* A profile is written a little after its end, once its frames are named. */
	RUN_TOLERANCE_MS = 5000,
	MAX_RUNS = 256,
};

struct clock_reading clock_reading_now(void)
{
	struct timespec uptime = { 0 };

	/* Not through libc: libraries that fake a program's date shift this clock along with it. */
	syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &uptime);
	return (struct clock_reading){ (int64_t)(clock_wall() / NS_PER_MS),
				       (int64_t)(timespec_ns(uptime) / NS_PER_MS) };
}

static char *read_boot_id(void)
{
	char *id = file_read("/proc/sys/kernel/random/boot_id") ?: xstrdup(UNKNOWN_BOOT);

	id[strcspn(id, "\n")] = '\0';
	return id;
}

static int64_t end_of(struct store_entry entry)
{
	return (int64_t)(entry.start_ms + entry.duration_ms);
}

static struct short_text length_of(int64_t ms)
{
	return units_duration((uint64_t)llabs(ms) * NS_PER_MS);
}

/* How much further the wall clock has moved than uptime has. */
static int64_t jump_between(struct clock_reading before, struct clock_reading after)
{
	return (after.wall_ms - before.wall_ms) - (after.uptime_ms - before.uptime_ms);
}

static void report_jump(const struct store_clock *clock, int64_t jump_ms)
{
	if (llabs(jump_ms) > SMALLEST_JUMP_MS)
		log_warning(
			clock->log,
			"the clock jumped %s by %s; new profiles are dated by it, and the stored "
			"ones keep their ages",
			jump_ms > 0 ? "forward" : "back", length_of(jump_ms).text);
}

/* For a time in which the machine may have been off, so that uptime tells nothing of it. */
static void report_gap(struct store_clock *clock, int64_t gap_ms)
{
	clock->uncounted_ms = MAX(gap_ms, 0);
	if (gap_ms < 0)
		report_jump(clock, gap_ms);
	else if (gap_ms > SMALLEST_NOTED_GAP_MS)
		log_note(clock->log,
			 "the clock is %s past the store's last profile; since it may have jumped, "
			 "that time does not count towards --keep",
			 length_of(gap_ms).text);
}

static bool parse_times(const char *text, int64_t *times, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		times[i] = strtoll(text, &end, 10);
		if (end == text || times[i] > MAX_TIME_MS || times[i] < -MAX_TIME_MS)
			return false;
		text = end;
	}
	return !*text;
}

static bool load_runs(struct store_clock *clock, int folder, struct clock_reading now)
{
	AUTO_FREE char *text = store_read_file(folder, STORE_CLOCK_FILE, NULL);
	AUTO_FREE char *boot = read_boot_id();
	char *rest = text, *line = text ? text_take_line(&rest) : NULL;
	const char *saved_boot = strsep(&line, " ");
	int64_t times[4], shift = 0;
	struct clock_reading saved;

	if (!saved_boot || !line || !parse_times(line, times, 2))
		return false;
	saved = (struct clock_reading){ times[0], times[1] };
	/*
	 * After a reboot, all that is sure is that the last agent stopped before this boot began.
	 */
	if (strcmp(boot, saved_boot) != 0)
		shift = -saved.uptime_ms;
	else if (strcmp(boot, UNKNOWN_BOOT) == 0 || saved.uptime_ms > now.uptime_ms)
		shift = now.uptime_ms - saved.uptime_ms;
	saved.uptime_ms += shift;
	if (shift)
		report_gap(clock, jump_between(saved, now));
	else
		report_jump(clock, jump_between(saved, now));
	while (rest && clock->runs.len < MAX_RUNS && parse_times(text_take_line(&rest), times, 4))
		array_push(&clock->runs, (struct profile_run){ times[0], times[1], times[2] + shift,
							       times[3] + shift });
	return true;
}

/*
 * Profiles of an older release, or copied here, have only their names. Their ages are counted back
 * from `present_ms`, and those that are dated after it start to age now.
 */
static void adopt(struct store_clock *clock, const store_entry_list *entries, int64_t present_ms)
{
	int64_t now = clock->last.uptime_ms;
	struct profile_run past = { INT64_MAX, INT64_MIN, 0, 0 };
	struct profile_run ahead = { INT64_MAX, INT64_MIN, now, now };

	array_for_each(entry, entries) {
		struct profile_run *run = end_of(*entry) > present_ms ? &ahead : &past;

		if (store_clock_written(clock, *entry) != NOT_COVERED)
			continue;
		run->first_end_ms = MIN(run->first_end_ms, end_of(*entry));
		run->last_end_ms = MAX(run->last_end_ms, end_of(*entry));
	}
	if (past.first_end_ms <= past.last_end_ms) {
		past.first_written_ms = now - (present_ms - past.first_end_ms);
		past.last_written_ms = now - (present_ms - past.last_end_ms);
		array_push(&clock->runs, past);
	}
	if (ahead.first_end_ms <= ahead.last_end_ms)
		array_push(&clock->runs, ahead);
}

void store_clock_load(struct store_clock *clock, int folder, const store_entry_list *entries,
		      struct clock_reading now)
{
	int64_t newest_ms = 0;

	clock->last = now;
	clock->runs.len = 0;
	clock->uncounted_ms = 0;
	array_for_each(entry, entries)
		newest_ms = MAX(newest_ms, end_of(*entry));
	if (!load_runs(clock, folder, now) && entries->len)
		report_gap(clock, now.wall_ms - newest_ms);
	adopt(clock, entries, MIN(newest_ms, now.wall_ms));
}

void store_clock_deinit(struct store_clock *clock)
{
	array_deinit(&clock->runs);
}

static int64_t written_in(const struct profile_run *run, int64_t end_ms)
{
	return run->first_written_ms + (end_ms - run->first_end_ms);
}

int64_t store_clock_written(const struct store_clock *clock, struct store_entry entry)
{
	int64_t end_ms = end_of(entry), latest = NOT_COVERED;

	/* After a jump back, two runs can hold the same dates. */
	array_for_each(run, &clock->runs)
		if (run->first_end_ms <= end_ms && end_ms <= run->last_end_ms)
			latest = MAX(latest, MIN(written_in(run, end_ms), run->last_written_ms));
	return latest == NOT_COVERED ? latest : MIN(latest, clock->last.uptime_ms);
}

void store_clock_advance(struct store_clock *clock, struct clock_reading now)
{
	report_jump(clock, jump_between(clock->last, now));
	clock->last = now;
}

static void extend_runs(struct store_clock *clock, int64_t end_ms)
{
	struct profile_run *run = clock->runs.len ? &clock->runs.items[clock->runs.len - 1] : NULL;
	int64_t now = clock->last.uptime_ms;

	if (run && end_ms >= run->last_end_ms &&
	    llabs(written_in(run, end_ms) - now) <= RUN_TOLERANCE_MS) {
		run->last_end_ms = end_ms;
		run->last_written_ms = now;
	} else {
		array_push(&clock->runs, (struct profile_run){ end_ms, end_ms, now, now });
	}
}

/* A clock that keeps jumping must not grow the file. Joining runs only makes profiles younger. */
static void trim_runs(struct store_clock *clock, int64_t oldest_written_ms)
{
	struct profile_run *runs = clock->runs.items;
	size_t kept = 0;

	array_for_each(run, &clock->runs)
		if (run->last_written_ms >= oldest_written_ms)
			runs[kept++] = *run;
	while (kept > MAX_RUNS) {
		int64_t written = MAX(runs[0].last_written_ms, runs[1].last_written_ms);

		runs[1] = (struct profile_run){ MIN(runs[0].first_end_ms, runs[1].first_end_ms),
						MAX(runs[0].last_end_ms, runs[1].last_end_ms),
						written, written };
		memmove(runs, runs + 1, --kept * sizeof(*runs));
	}
	clock->runs.len = kept;
}

void store_clock_record(struct store_clock *clock, int folder, struct store_entry entry,
			int64_t oldest_written_ms)
{
	struct whole_file file = { .folder = folder,
				   .partial = STORE_PARTIAL_CLOCK,
				   .name = STORE_CLOCK_FILE,
				   .mode = STORE_FILE_MODE };
	AUTO(writer_deinit) struct writer text = { 0 };
	AUTO_FREE char *boot = read_boot_id();

	extend_runs(clock, end_of(entry));
	trim_runs(clock, oldest_written_ms);
	writer_printf(&text, "%s %" PRId64 " %" PRId64 "\n", boot, clock->last.wall_ms,
		      clock->last.uptime_ms);
	array_for_each(run, &clock->runs)
		writer_printf(&text, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
			      run->first_end_ms, run->last_end_ms, run->first_written_ms,
			      run->last_written_ms);
	/* If all are of one run, their names would give the same ages after a power cut. */
	file.durable = clock->runs.len > 1;
	/* Without it, the next agent dates these profiles by their names. */
	if (whole_file_write(&file, text.data, text.len) < 0)
		log_debug(clock->log, "cannot write " STORE_CLOCK_FILE ": %s", strerror(errno));
}
