/* When sampling begins and ends, and when the maps are next drained. */
#pragma once

#include <stdatomic.h>

#include "session/options.h"

/* The collector's lock covers it, except for what schedule_beginning() reads. */
struct schedule {
	const struct session_options *options;
	bool is_sampling;
	bool is_cancelled; /* the run was stopped, so it can no longer begin */
	uint64_t begin_at, end_at;
	uint64_t drained_at, next_drain;
	atomic_uint_least64_t began; /* 0 until sampling has */
};

enum schedule_task {
	TASK_NONE,
	TASK_BEGIN,
	TASK_DRAIN,
	TASK_END,
};

/* The longest time between two drains. */
uint64_t schedule_drain_period(const struct session_options *options);

/* Any delay counts from now. */
void schedule_init(struct schedule *schedule, const struct session_options *options);
/* Sampling begins now. */
void schedule_begin(struct schedule *schedule);

/* What is due now. A drain is given once, and the next one is then planned. */
enum schedule_task schedule_take_due(struct schedule *schedule);
/* When the next task is due, or UINT64_MAX. */
uint64_t schedule_deadline(const struct schedule *schedule);
/* After a drain that came out of turn, puts the next one a whole period later. */
void schedule_restart_period(struct schedule *schedule);

/* When sampling began, or else the soonest that it can. Only for the thread that stops the run. */
uint64_t schedule_beginning(const struct schedule *schedule);
/* How long sampling has gone on for. */
uint64_t schedule_elapsed(const struct schedule *schedule);
