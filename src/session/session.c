#include "session/session.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/file.h"
#include "base/helper.h"
#include "machine/blocked_calls.h"
#include "process/status.h"
#include "session/collect/collector.h"
#include "session/name/naming.h"

enum {
	/* What a count takes from its drain until it is named, if its stack is as short as any. */
	DRAINED_COUNT_BYTES = 1 << 10
};

struct session {
	struct session_options options;
	struct collector *collector;
	struct naming naming;
	bool stopped;
};

struct session *session_create(const struct session_options *options, const struct log *log,
			       struct error *err)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->options = *options;
	session->collector = collector_create(&session->options, log, err);
	if (!session->collector) {
		free(session);
		return NULL;
	}
	blocked_calls_report(log);
	naming_init(&session->naming, &session->options, collector_plan(session->collector),
		    collector_name_feed(session->collector), log);
	return session;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	naming_deinit(&session->naming);
	collector_destroy(session->collector);
	free(session);
}

int session_start(struct session *session, struct error *err)
{
	return collector_start(session->collector, err);
}

void session_stop(struct session *session)
{
	collector_stop(session->collector);
	session->stopped = true;
}

int session_fd(const struct session *session)
{
	return collector_fd(session->collector);
}

/* The kernel does not say whose hits it missed, so they are the target's only if all are. */
static void count_missed_hits(struct session *session)
{
	const struct sampler_plan *plan = collector_plan(session->collector);
	struct session_stats stats = { 0 };

	if (plan->config.selector_kinds || plan_samples_counter(plan))
		return;
	collector_stats(session->collector, &stats);
	naming_add_missed(&session->naming, stats.hits_missed / MAX(plan->period, 1) -
						    session->naming.stats.lost[LOSS_MISSED]);
}

int session_collect(struct session *session, struct profile *profile, struct error *err)
{
	struct error failure;
	struct raw_batch *batch = collector_take(session->collector, &failure);

	naming_use_profile(&session->naming, profile);
	for (struct raw_batch *next; batch; batch = next) {
		next = batch->next;
		naming_add_batch(&session->naming, batch);
		raw_batch_destroy(batch);
	}
	count_missed_hits(session);
	if (session->stopped || !session->options.one_profile)
		naming_settle(&session->naming);
	return failure.message[0] ? error_set(err, "%s", failure.message) : 0;
}

int session_flush(struct session *session, struct profile *profile, struct error *err)
{
	collector_drain(session->collector);
	return session_collect(session, profile, err);
}

uint64_t session_beginning(const struct session *session)
{
	return collector_beginning(session->collector);
}

bool session_targets_exited(const struct session *session)
{
	return collector_targets_exited(session->collector);
}

int session_set_frequency(struct session *session, uint64_t frequency, struct error *err)
{
	return collector_set_frequency(session->collector, frequency, err);
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* getrusage() would count the memory of whatever process called exec to become us. */
static uint64_t peak_rss(void)
{
	AUTO_FREE char *status = file_read("/proc/self/status");

	return status ? task_status_field(status, "VmHWM", 0, 10) * 1024 : 0;
}

struct session_stats session_stats(struct session *session)
{
	struct session_stats stats = session->naming.stats;
	struct rusage usage = { 0 };

	collector_stats(session->collector, &stats);
	getrusage(RUSAGE_SELF, &usage);
	stats.user_ns = timeval_ns(usage.ru_utime);
	/* Helper processes do little but make system calls. */
	stats.system_ns = timeval_ns(usage.ru_stime) + helper_cpu_ns();
	stats.upkeep_ns = cpu_account_total(WORK_UPKEEP) + helper_cpu_ns();
	stats.reading_ns = cpu_account_total(WORK_READING);
	stats.drain_bytes =
		(uint64_t)collector_plan(session->collector)->sizes.counts * DRAINED_COUNT_BYTES;
	stats.peak_rss_bytes = peak_rss();
	return stats;
}

const struct findings *session_findings(const struct session *session)
{
	return &session->naming.findings;
}

bool session_lacks_pmu(const struct session *session)
{
	return collector_plan(session->collector)->event.fell_back;
}
