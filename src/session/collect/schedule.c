#include "session/collect/schedule.h"

#include "base/clock.h"
#include "session/timeline_step.h"

uint64_t schedule_drain_period(const struct session_options *options)
{
	return options->drain_ns ?: NS_PER_S;
}

/* A short run's timeline needs more drains. A run is short until known to be long. */
static uint64_t next_period(const struct schedule *schedule)
{
	const struct session_options *options = schedule->options;
	uint64_t length = MAX(schedule->drained_at - schedule->began, options->length_ns);

	return MIN(schedule_drain_period(options),
		   options->timeline ? timeline_step(length) : UINT64_MAX);
}

void schedule_init(struct schedule *schedule, const struct session_options *options)
{
	*schedule = (struct schedule){ .options = options,
				       .begin_at = clock_monotonic() + options->delay_ns };
}

void schedule_begin(struct schedule *schedule)
{
	const uint64_t now = clock_monotonic(), length = schedule->options->length_ns;

	schedule->began = schedule->drained_at = now;
	schedule->end_at = length ? now + length : UINT64_MAX;
	schedule->is_sampling = true;
	schedule_restart_period(schedule);
}

uint64_t schedule_deadline(const struct schedule *schedule)
{
	if (schedule->is_sampling)
		return MIN(schedule->next_drain, schedule->end_at);
	return schedule->began || schedule->is_cancelled ? UINT64_MAX : schedule->begin_at;
}

enum schedule_task schedule_take_due(struct schedule *schedule)
{
	const uint64_t now = clock_monotonic();
	uint64_t period;

	if (now < schedule_deadline(schedule))
		return TASK_NONE;
	if (!schedule->is_sampling)
		return TASK_BEGIN;
	if (now >= schedule->end_at)
		return TASK_END;
	period = next_period(schedule);
	schedule->next_drain = MAX(schedule->next_drain, now - period / 2) + period;
	return TASK_DRAIN;
}

void schedule_restart_period(struct schedule *schedule)
{
	schedule->next_drain = schedule->drained_at + next_period(schedule);
}

uint64_t schedule_beginning(const struct schedule *schedule)
{
	const uint64_t began = schedule->began;

	if (began)
		return began;
	return schedule->is_cancelled ? schedule->begin_at
				      : MAX(schedule->begin_at, clock_monotonic());
}

uint64_t schedule_elapsed(const struct schedule *schedule)
{
	return (schedule->is_sampling ? clock_monotonic() : schedule->drained_at) - schedule->began;
}
