#include "agent/push_pacing.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
#define LONGEST_RETRY_AFTER_NS (300 * NS_PER_S)
#define LONGEST_SPREAD_NS (60 * NS_PER_S)
/* Pyroscope gives a write 5 s by default. */
#define LONGEST_SETTLE_NS (6 * NS_PER_S)

enum {
	MAX_FAILING_SERIES = 4096
};

struct failing_series {
	uint32_t series;
	struct push_pause pause;
};

struct push_pacing push_pacing_start(const struct push_options *options)
{
	bool can_ask = push_options_format(options)->query.path;

	return (struct push_pacing){
		.options = options,
		.seed = hash_mix(clock_wall(), getpid()),
		.settle_ns = can_ask ? MIN(options->timeout_ns / 5, LONGEST_SETTLE_NS) : 0,
		.failing = TABLE_OF(struct failing_series, series),
		.width = 1,
	};
}

void push_pacing_deinit(struct push_pacing *pacing)
{
	table_deinit(&pacing->failing);
}

/*
 * Intervals end at the same moment on every host, and a server's rate limit lets only a small burst
 * through. So each agent waits for its own random share of an interval.
 */
uint64_t push_pacing_first_due(const struct push_pacing *pacing, struct store_entry entry)
{
	uint64_t spread_ns = MIN(entry.duration_ms * NS_PER_MS, LONGEST_SPREAD_NS);

	return clock_monotonic() + spread_ns / 1024 * (pacing->seed % 1024);
}

/* 0 for a part that nothing has held up. */
static uint64_t part_due(const struct push_pacing *pacing, const struct push_part *part)
{
	const struct failing_series *failing = table_find(&pacing->failing, &part->series);
	uint64_t due = failing ? failing->pause.end : 0;

	if (!part->in_doubt)
		return due;
	due = MAX(due, part->doubt_began + pacing->settle_ns);
	return MAX(due, pacing->queries.end);
}

static uint64_t profile_due(const struct push_pacing *pacing, const struct queued_profile *profile,
			    uint64_t now)
{
	uint64_t due = profile->unsent.len ? UINT64_MAX : 0;

	if (profile->due > now && !pacing->last_round)
		return profile->due;
	array_for_each(part, &profile->unsent)
		due = MIN(due, part_due(pacing, part));
	return due;
}

/* The oldest profile with a part that nothing has held up, or else the one that is due first. */
struct push_round push_pacing_next_round(const struct push_pacing *pacing,
					 const struct push_queue *queue)
{
	struct push_round round = { .due = UINT64_MAX };
	uint64_t now = clock_monotonic();
	const struct queued_profile *profile;

	for (size_t i = 0; round.due && i < queue->profiles.len; i++) {
		uint64_t due = profile_due(pacing, &queue->profiles.items[i], now);

		if (due < round.due) {
			round.due = due;
			round.profile = i;
		}
	}
	if (round.due > now || pacing->all.end > now) {
		round.due = MAX(round.due, pacing->all.end);
		return round;
	}
	round.is_due = true;
	profile = &queue->profiles.items[round.profile];
	for (size_t i = 0; i < profile->unsent.len && round.count < pacing->width; i++)
		/*
		 * A lone request is the one that is due first, or a failing one would take every
		 * turn.
		 */
		if (part_due(pacing, &profile->unsent.items[i]) <=
		    (pacing->width > 1 ? now : round.due))
			round.parts[round.count++] = i;
	return round;
}

static uint64_t doubled(uint64_t pause_ns)
{
	return CLAMP(pause_ns * 2, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
}

/* Each pause is cut by a random share, so that a fleet does not come back all at once. */
static void lengthen(const struct push_pacing *pacing, struct push_pause *pause, uint64_t least_ns)
{
	uint64_t now = clock_monotonic();
	uint64_t length_ns = MAX(doubled(pause->length_ns), least_ns);

	pause->length_ns = length_ns;
	pause->end = pacing->last_round
			     ? UINT64_MAX
			     : now + length_ns - hash_mix(now, pacing->seed) % (length_ns / 4);
}

static void series_succeeded(struct push_pacing *pacing, uint32_t series)
{
	pacing->series_pause_ns = 0;
	/* The server has recovered, so the other series need not wait out their pauses. */
	if (table_find(&pacing->failing, &series))
		table_clear(&pacing->failing);
}

static void series_failed(struct push_pacing *pacing, const struct push_attempt *attempt)
{
	struct failing_series *failing;

	/* A series that ended while it was failing would otherwise stay for good. */
	if (pacing->failing.len >= MAX_FAILING_SERIES) {
		table_clear(&pacing->failing);
		lengthen(pacing, &pacing->all, pacing->series_pause_ns);
	}
	pacing->series_pause_ns = doubled(pacing->series_pause_ns);
	failing = table_insert(&pacing->failing, &attempt->request->series, NULL);
	lengthen(pacing, &failing->pause, pacing->series_pause_ns);
	/* Otherwise the series's next parts would go first, and each end in doubt as well. */
	if (attempt->outcome == PUSH_IN_DOUBT)
		failing->pause.end = MAX(failing->pause.end, clock_monotonic() + pacing->settle_ns);
}

static bool is_final(const struct push_attempt *attempt)
{
	return attempt->outcome == PUSH_ACCEPTED || attempt->outcome == PUSH_REFUSED;
}

/* While every request fails, one at a time is enough to find out when that ends. */
static void update_series(struct push_pacing *pacing, const struct push_attempt *attempts,
			  size_t count)
{
	size_t succeeded = 0, failed = 0;

	for (size_t i = 0; i < count; i++) {
		if (!attempts[i].is_query && is_final(&attempts[i])) {
			series_succeeded(pacing, attempts[i].request->series);
			succeeded++;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (!attempts[i].is_query && !is_final(&attempts[i])) {
			series_failed(pacing, &attempts[i]);
			failed++;
		}
	}
	if (succeeded || failed)
		pacing->width = succeeded ? pacing->options->parallel : 1;
}

static void update_queries(struct push_pacing *pacing, const struct push_attempt *attempts,
			   size_t count)
{
	bool asked = false, failed = false;

	for (size_t i = 0; i < count; i++) {
		asked |= attempts[i].is_query;
		failed |= attempts[i].is_query && attempts[i].outcome == PUSH_IN_DOUBT;
	}
	if (failed)
		lengthen(pacing, &pacing->queries, 0);
	else if (asked)
		pacing->queries = (struct push_pause){ 0 };
}

void push_pacing_update(struct push_pacing *pacing, const struct push_attempt *attempts,
			size_t count)
{
	uint64_t retry_after_ns = 0;
	bool answered = false;

	for (size_t i = 0; i < count; i++) {
		answered |= attempts[i].answered;
		if (!is_final(&attempts[i]))
			retry_after_ns = MAX(retry_after_ns, attempts[i].retry_after_ns);
	}
	retry_after_ns = MIN(retry_after_ns, LONGEST_RETRY_AFTER_NS);
	if (answered)
		pacing->all = (struct push_pause){ 0, clock_monotonic() + retry_after_ns };
	else
		lengthen(pacing, &pacing->all, 0);
	update_series(pacing, attempts, count);
	update_queries(pacing, attempts, count);
}

void push_pacing_last_round(struct push_pacing *pacing)
{
	table_clear(&pacing->failing);
	pacing->queries.end = pacing->all.end = 0;
	pacing->last_round = true;
}
