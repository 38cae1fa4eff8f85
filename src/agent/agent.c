#include "agent/agent.h"

#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <sys/resource.h>

#include "agent/memory_plan.h"
#include "agent/metrics.h"
#include "agent/nameless.h"
#include "agent/privileges.h"
#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/memory_bound.h"
#include "base/units.h"
#include "session/governor.h"
#include "session/run.h"

#define SESSION_NICENESS (-10)

struct agent {
	const struct agent_options *options;
	const struct log *log;
	struct session_options session_options;
	struct session *session;
	struct store *store;
	struct pusher *pusher; /* NULL without --push */
	struct governor governor;
	struct nameless_watch nameless;
	label_pair_list labels;
	char *host_label;
	struct run run; /* its profile is the interval under way */
	uint64_t interval_end_ns;
	uint64_t memory_limit;
	bool warned_of_memory;
	int niceness; /* as it was started */
	bool metrics_failing;
};

static void on_stored(void *context, struct stored_profile stored)
{
	struct agent *agent = context;

	if (agent->pusher)
		pusher_add(agent->pusher, stored);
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
				   .memory_limit = agent->memory_limit,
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
					 agent->session_options.symbols.may_attach };

	/* The session's thread wants this priority, and will have lost the right to ask for it. */
	agent->niceness = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, agent->niceness + SESSION_NICENESS);
	return privileges_drop(&needs, err);
}

static int bound_memory(struct agent *agent, struct error *err)
{
	struct session_stats stats = session_stats(agent->session);

	agent->memory_limit = agent->options->max_memory;
	return memory_plan_start(&agent->memory_limit, &stats, &agent->options->push, err);
}

static int prepare(struct agent *agent, struct error *err)
{
	const struct agent_options *options = agent->options;
	struct store_options store = { options->folder, options->keep_ns, options->max_bytes,
				       on_stored, agent };

	agent->store = store_open(&store, clock_reading_now(), agent->log, err);
	if (!agent->store)
		return -1;
	/* A wrong path is worth stopping for. A full disk may pass. */
	if (save_metrics(agent, err) < 0 && err->code != ENOSPC && err->code != EDQUOT)
		return -1;
	*err = (struct error){ 0 };
	if (options->push.url && !(agent->pusher = pusher_create(&options->push, options->folder,
								 agent->store, agent->log, err)))
		return -1;
	agent->session = session_create(&agent->session_options, agent->log, err);
	if (!agent->session || bound_memory(agent, err) < 0)
		return -1;
	return drop_privileges(agent, err);
}

struct agent *agent_create(const struct agent_options *options,
			   const struct session_options *session, const struct log *log,
			   struct error *err)
{
	AUTO_PTR(agent) struct agent *agent = xmalloc(sizeof(*agent));

	*agent = (struct agent){ options, log, *session, .run = RUN_INIT };
	agent->run.profile = profile_create();
	agent->session_options.label_cgroups = true;
	agent->session_options.drops_privileges = true;
	agent->session_options.measures_maps = true;
	agent->session_options.symbols.detail = DETAIL_NAMELESS;
	agent->session_options.symbols.remembers = true;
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
	profile_destroy(agent->run.profile);
	nameless_watch_deinit(&agent->nameless);
	label_pairs_deinit(&agent->labels);
	free(agent->host_label);
	free(agent);
}

static void store_interval(struct agent *agent)
{
	AUTO_PTR(profile) struct profile *profile = agent->run.profile;
	AUTO(writer_deinit) struct writer file = { 0 };
	const struct profile_info *info = &profile->info;
	CPU_WORK_SCOPE(WORK_SAMPLES);

	agent->run.profile = profile_create();
	agent->interval_end_ns = info->start_ns + info->duration_ns;
	memory_reserve(0);
	label_pairs_apply(&agent->labels, profile);
	profile_choose_frames(profile, agent->options->frames);
	nameless_watch_add(&agent->nameless, profile, agent->log);
	nameless_write_profile(profile, &file);
	cpu_account_switch(WORK_UPKEEP);
	store_add(agent->store, (struct interval){ info->start_ns, info->duration_ns }, file.data,
		  file.len, clock_reading_now());
}

static void allow_reading(struct agent *agent, const struct session_stats *stats)
{
	governor_plan_reading(&agent->governor, stats, agent->options->interval_ns);
	cpu_account_limit_reading(agent->governor.reading_limit_ns);
}

static void warn_of_memory(struct agent *agent)
{
	for (int use = 0; use < MEMORY_USE_COUNT && !agent->warned_of_memory; use++) {
		agent->warned_of_memory = memory_refusals(use);
		if (agent->warned_of_memory)
			log_warning(agent->log,
				    "to stay within --max-memory, which is %s, some samples lack "
				    "detail; the first to run short was %s",
				    units_size(agent->memory_limit).text, memory_use_name(use));
	}
}

static void govern(struct agent *agent)
{
	struct session_stats stats = session_stats(agent->session);
	uint64_t frequency = governor_update(&agent->governor, &stats);
	struct error err;

	allow_reading(agent, &stats);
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

static enum run_step on_interval(void *context, UNUSED struct error *err)
{
	struct agent *agent = context;
	CPU_WORK_SCOPE(WORK_UPKEEP);

	store_interval(agent);
	govern(agent);
	warn_of_memory(agent);
	update_metrics(agent);
	/* Without this, one busy interval's memory would stay resident for good. */
	malloc_trim(0);
	agent->run.interval_end = next_boundary(agent->options->interval_ns);
	return RUN_GO_ON;
}

static int run_intervals(struct agent *agent, int stop_fd, struct error *err)
{
	const struct agent_options *options = agent->options;
	struct run *run = &agent->run;

	run->session = agent->session;
	run->signal_fd = stop_fd;
	run->length_ns = options->duration_ns;
	run->interval_end = next_boundary(options->interval_ns);
	run->context = agent;
	run->on_interval = on_interval;
	return run_until_stopped(run, err);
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
	allow_reading(agent, &stats);
	log_note(agent->log, "profiling %s into %s, one file every %s",
		 agent->session_options.target->description, agent->options->folder,
		 units_duration(agent->options->interval_ns).text);

	result = run_intervals(agent, stop_fd, err);
	/* After a failure, what was gathered is still worth storing. */
	if (session_collect(agent->session, agent->run.profile, result < 0 ? NULL : err) < 0)
		result = -1;
	if (agent->run.profile->info.start_ns)
		store_interval(agent);
	if (agent->pusher)
		pusher_stop(agent->pusher);
	update_metrics(agent);
	return summarize(agent, result < 0 ? &(struct error){ 0 } : err) < 0 ? -1 : result;
}
