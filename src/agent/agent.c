#include "agent/agent.h"

#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>

#include "agent/governor.h"
#include "agent/metrics.h"
#include "agent/privileges.h"
#include "base/clock.h"
#include "base/units.h"
#include "export/pprof.h"

#define SESSION_NICENESS (-10)

struct agent {
	const struct agent_options *options;
	const struct log *log;
	struct session_options session_options;
	struct session *session;
	struct store *store;
	struct pusher *pusher; /* NULL without --push */
	struct governor governor;
	label_pair_list labels;
	char *host_label;
	struct profile *profile; /* of the interval under way */
	uint64_t interval_end_ns;
	int niceness; /* as it was started */
	bool metrics_failing;
};

static void on_stored(void *context, struct store_entry entry)
{
	struct agent *agent = context;

	if (agent->pusher)
		pusher_add(agent->pusher, entry);
}

static void gather_labels(struct agent *agent)
{
	char host[HOST_NAME_MAX + 1] = "";

	array_for_each(pair, &agent->options->labels)
		array_push(&agent->labels, (struct label_pair){ xstrdup(pair->key), pair->value });
	if (label_pairs_find(&agent->labels, LABEL_HOST) || gethostname(host, HOST_NAME_MAX) < 0)
		return;
	agent->host_label = xstrdup(host);
	array_push(&agent->labels, (struct label_pair){ xstrdup(LABEL_HOST), agent->host_label });
}

static int save_metrics(struct agent *agent, struct error *err)
{
	struct metrics metrics = { .store = store_stats(agent->store),
				   .overhead_percent = agent->governor.overhead,
				   .interval_end_ns = agent->interval_end_ns };

	if (!agent->options->metrics_path)
		return 0;
	if (agent->session)
		metrics.session = session_stats(agent->session);
	if (agent->pusher)
		metrics.push = pusher_stats(agent->pusher);
	return metrics_save(agent->options->metrics_path, &metrics, err);
}

static void update_metrics(struct agent *agent)
{
	struct error err;
	bool failing = save_metrics(agent, &err) < 0;

	if (failing && !agent->metrics_failing)
		log_warning(agent->log, "%s", err.message);
	agent->metrics_failing = failing;
}

static int drop_privileges(struct agent *agent, struct error *err)
{
	const struct agent_options *options = agent->options;
	AUTO_FREE char *metrics =
		options->metrics_path ? metrics_folder(options->metrics_path) : NULL;
	const char *folders[] = { options->folder, metrics };
	struct privilege_needs needs = { folders, metrics ? 2 : 1,
					 agent->session_options.symbols.jvm_attach };

	/* The session's thread wants this priority, and will have lost the right to ask for it. */
	agent->niceness = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, agent->niceness + SESSION_NICENESS);
	return privileges_drop(&needs, err);
}

static int prepare(struct agent *agent, struct error *err)
{
	const struct agent_options *options = agent->options;
	struct store_options store = { options->folder, options->keep_ns, options->max_bytes,
				       on_stored, agent };

	agent->store = store_open(&store, agent->log, err);
	if (!agent->store)
		return -1;
	/* A wrong path is worth stopping for. A full disk may pass. */
	if (save_metrics(agent, err) < 0 && err->code != ENOSPC && err->code != EDQUOT)
		return -1;
	*err = (struct error){ 0 };
	if (options->push.url &&
	    !(agent->pusher = pusher_create(&options->push, options->folder, agent->log, err)))
		return -1;
	agent->session = session_create(&agent->session_options, agent->log, err);
	return agent->session ? drop_privileges(agent, err) : -1;
}

struct agent *agent_create(const struct agent_options *options,
			   const struct session_options *session, const struct log *log,
			   struct error *err)
{
	AUTO_PTR(agent) struct agent *agent = xmalloc(sizeof(*agent));

	*agent = (struct agent){ options, log, *session, .profile = profile_create() };
	agent->session_options.label_cgroups = true;
	/* A little over, so that each interval's flush comes first and is its only drain. */
	agent->session_options.drain_ns = options->interval_ns + options->interval_ns / 5;
	gather_labels(agent);
	return prepare(agent, err) < 0 ? NULL : TAKE_PTR(agent);
}

void agent_destroy(struct agent *agent)
{
	if (!agent)
		return;
	session_destroy(agent->session);
	pusher_destroy(agent->pusher);
	store_close(agent->store);
	profile_destroy(agent->profile);
	label_pairs_deinit(&agent->labels);
	free(agent->host_label);
	free(agent);
}

static void store_interval(struct agent *agent)
{
	AUTO_PTR(profile) struct profile *profile = agent->profile;
	AUTO(writer_deinit) struct writer file = { 0 };
	const struct profile_info *info = &profile->info;

	agent->profile = profile_create();
	agent->interval_end_ns = info->start_ns + info->duration_ns;
	label_pairs_apply(&agent->labels, profile);
	pprof_write(profile, &file);
	store_add(agent->store, (struct interval){ info->start_ns, info->duration_ns }, file.data,
		  file.len, clock_wall());
}

static void govern(struct agent *agent)
{
	struct session_stats stats = session_stats(agent->session);
	uint64_t frequency = governor_update(&agent->governor, &stats);
	struct error err;

	if (frequency == stats.frequency)
		return;
	if (session_set_frequency(agent->session, frequency, &err) < 0)
		log_warning(agent->log, "%s", err.message);
	else
		log_note(agent->log,
			 "sampling at %" PRIu64 " Hz: at %" PRIu64 " Hz the overhead was %.2f%%",
			 frequency, stats.frequency, agent->governor.overhead);
}

/*
 * Intervals end at round times, so that --since 03:10 falls between two files, on every host.
 * None is shorter than a tenth of the others.
 */
static uint64_t next_boundary(uint64_t interval_ns)
{
	uint64_t left = interval_ns - clock_wall() % interval_ns;

	return clock_monotonic() + left + (left < interval_ns / 10 ? interval_ns : 0);
}

enum wait_result {
	WAIT_FAILED = -1,
	WAIT_TIME_IS_UP,
	WAIT_STOPPED,
};

static enum wait_result collect_until(struct agent *agent, uint64_t deadline, int stop_fd,
				      struct error *err)
{
	while (clock_monotonic() < deadline) {
		struct pollfd fds[] = { { stop_fd, POLLIN, 0 },
					{ session_fd(agent->session), POLLIN, 0 } };

		if (poll(fds, ARRAY_SIZE(fds), clock_timeout_ms(deadline)) < 0 && errno != EINTR)
			return error_errno(err, errno, "cannot wait for samples");
		if (fds[1].revents && session_collect(agent->session, agent->profile, err) < 0)
			return WAIT_FAILED;
		if (fds[0].revents || session_targets_exited(agent->session))
			return WAIT_STOPPED;
	}
	return WAIT_TIME_IS_UP;
}

static int run_intervals(struct agent *agent, int stop_fd, struct error *err)
{
	const struct agent_options *options = agent->options;
	uint64_t end = options->duration_ns ? clock_monotonic() + options->duration_ns : UINT64_MAX;

	for (;;) {
		uint64_t boundary = next_boundary(options->interval_ns);
		enum wait_result result = collect_until(agent, MIN(boundary, end), stop_fd, err);

		if (result == WAIT_FAILED)
			return -1;
		if (result == WAIT_STOPPED || end <= boundary)
			return 0;
		if (session_flush(agent->session, agent->profile, err) < 0)
			return -1;
		store_interval(agent);
		govern(agent);
		update_metrics(agent);
		/* Without this, one busy interval's memory would stay resident for good. */
		malloc_trim(0);
	}
}

static int summarize(struct agent *agent, struct error *err)
{
	struct session_stats session = session_stats(agent->session);
	struct store_stats store = store_stats(agent->store);
	uint64_t unsent = agent->pusher ? pusher_stats(agent->pusher).waiting : 0;

	log_note(agent->log, "stored %s profile%s in %s: %s samples, %s of them lost",
		 units_count(store.written).text, store.written == 1 ? "" : "s",
		 agent->options->folder, units_count(session.taken).text,
		 units_count(session_stats_lost(&session)).text);
	if (unsent)
		log_warning(agent->log, "%s of the profiles are left for the next run to push",
			    units_count(unsent).text);
	if (!store.waiting)
		return 0;
	*err = *store_failure(agent->store);
	return error_hint(err, "the last %s of the profiles could not be stored",
			  units_count(store.waiting).text);
}

int agent_run(struct agent *agent, int stop_fd, struct error *err)
{
	struct session_stats stats;
	int result;

	if (session_start(agent->session, err) < 0)
		return -1;
	setpriority(PRIO_PROCESS, 0, agent->niceness);
	if (agent->pusher && pusher_start(agent->pusher, err) < 0)
		return -1;
	stats = session_stats(agent->session);
	agent->governor = governor_start(agent->options->max_overhead, &stats);
	log_note(agent->log, "profiling %s into %s, one file every %s",
		 agent->session_options.target->description, agent->options->folder,
		 units_duration(agent->options->interval_ns).text);

	result = run_intervals(agent, stop_fd, err);
	session_stop(agent->session);
	/* After a failure, what was gathered is still worth storing. */
	if (session_collect(agent->session, agent->profile, result < 0 ? NULL : err) < 0)
		result = -1;
	if (agent->profile->info.start_ns)
		store_interval(agent);
	if (agent->pusher)
		pusher_stop(agent->pusher);
	update_metrics(agent);
	return summarize(agent, result < 0 ? &(struct error){ 0 } : err) < 0 ? -1 : result;
}
