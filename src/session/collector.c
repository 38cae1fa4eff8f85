#include "session/collector.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "session/harvest.h"
#include "session/lifetime.h"

enum {
	DEFAULT_TABLE_BYTES = 8 << 20,
	/* The thread does little, but a short-lived process's files must be opened while it lives.
	 */
	NICENESS = -10,
};

struct collector {
	const struct session_options *options;
	const struct log *log;
	struct sampler *sampler;
	struct cgroup_names *cgroups;
	uint64_t map_bytes; /* fixed, since every map is preallocated */
	struct python_finder *python;
	pthread_t thread;
	bool has_thread;
	int wake_fd;  /* tells the thread to end */
	int ready_fd; /* tells the caller to look */
	atomic_bool targets_exited;

	pthread_mutex_t turnstile; /* held while waiting for the lock */
	/* The thread holds this whenever it is not asleep. It covers all that follows. */
	pthread_mutex_t lock;
	struct tracker tracker;
	struct deferred deferred;
	struct harvest harvest;
	struct lifetime lifetime;
	bool sampling;
	bool drain_asked;
	uint64_t begin_at, end_at;
	uint64_t began, drained_at, next_drain;
	uint64_t frequency, drains, bpf_ns, missed_before;
	struct raw_batch *queue, **queue_end;
	struct error failure;
};

/* A mutex is not fair: a thread that never has to sleep would take it back for ever. */
static void take_lock(struct collector *collector)
{
	pthread_mutex_lock(&collector->turnstile);
	pthread_mutex_lock(&collector->lock);
	pthread_mutex_unlock(&collector->turnstile);
}

static uint64_t drain_period(const struct collector *collector)
{
	return collector->options->drain_ns ?: NS_PER_S;
}

static struct sample_labels choose_labels(struct collector *collector)
{
	const struct session_options *options = collector->options;
	struct sample_labels labels = {
		.threads = options->label_threads || group_list_has(&options->groups, GROUP_THREAD),
		.cpus = group_list_has(&options->groups, GROUP_CPU),
		.cgroups = options->label_cgroups ||
			   group_list_has(&options->groups, GROUP_CGROUP) ||
			   group_list_has(&options->groups, GROUP_CONTAINER),
	};

	if (labels.cgroups) {
		collector->cgroups = cgroup_names_create();
		labels.v1_hierarchy = cgroup_names_v1_hierarchy(collector->cgroups);
	}
	return labels;
}

struct collector *collector_create(const struct session_options *options, const struct log *log,
				   struct error *err)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	struct sampler_request request = { .target = options->target,
					   .settings = options->sampling,
					   .lines = options->symbols.lines };

	collector->options = options;
	collector->log = log;
	collector->queue_end = &collector->queue;
	pthread_mutex_init(&collector->turnstile, NULL);
	pthread_mutex_init(&collector->lock, NULL);
	collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	collector->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	request.labels = choose_labels(collector);
	request.drain_ns = drain_period(collector);
	if (collector->wake_fd < 0 || collector->ready_fd < 0)
		error_errno(err, errno, "cannot start the collector");
	else
		collector->sampler = sampler_create(&request, log, err);
	if (!collector->sampler) {
		collector_destroy(collector);
		return NULL;
	}
	collector->frequency = collector->sampler->plan.frequency;
	collector->map_bytes = programs_map_bytes(collector->sampler->programs);
	tracker_init(&collector->tracker, collector->sampler, options->target, collector->cgroups);
	deferred_init(&collector->deferred, &collector->tracker,
		      options->sampling.table_bytes ?: DEFAULT_TABLE_BYTES);
	unwind_tables_set_debug_dirs(collector->deferred.tables, options->symbols.debug_dirs,
				     options->symbols.debug_dir_count);
	harvest_init(&collector->harvest, &collector->tracker, &collector->deferred);
	lifetime_init(&collector->lifetime, collector->sampler, options->target);
	if (collector->sampler->plan.config.python) {
		collector->python = python_finder_create(collector->sampler->programs, log, err);
		collector->tracker.python = collector->python;
		if (!collector->python) {
			collector_destroy(collector);
			return NULL;
		}
	}
	return collector;
}

static void end_thread(struct collector *collector)
{
	if (!collector->has_thread)
		return;
	eventfd_write(collector->wake_fd, 1);
	pthread_join(collector->thread, NULL);
	collector->has_thread = false;
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	end_thread(collector);
	for (struct raw_batch *batch = collector->queue, *next; batch; batch = next) {
		next = batch->next;
		raw_batch_destroy(batch);
	}
	if (collector->sampler) {
		lifetime_deinit(&collector->lifetime);
		harvest_deinit(&collector->harvest);
		deferred_deinit(&collector->deferred);
		tracker_deinit(&collector->tracker);
		python_finder_destroy(collector->python);
		sampler_destroy(collector->sampler);
	}
	cgroup_names_destroy(collector->cgroups);
	cleanup_close(&collector->wake_fd);
	cleanup_close(&collector->ready_fd);
	pthread_mutex_destroy(&collector->lock);
	pthread_mutex_destroy(&collector->turnstile);
	free(collector);
}

const struct sampler_plan *collector_plan(const struct collector *collector)
{
	return &collector->sampler->plan;
}

struct python_finder *collector_python(const struct collector *collector)
{
	return collector->python;
}

static void on_record(void *context, const void *record, size_t size)
{
	struct collector *collector = context;

	switch (*(const uint32_t *)record) {
	case RECORD_DRAIN:
		collector->drain_asked = true;
		break;
	case RECORD_PROCESS:
		tracker_meet(&collector->tracker, record);
		break;
	case RECORD_SNAPSHOT:
		deferred_unwind(&collector->deferred, record);
		break;
	case RECORD_PYTHON:
		python_store_add(python_finder_names(collector->python), record, size);
		break;
	default:
		break;
	}
}

static void read_ring(struct collector *collector)
{
	ring_read(&collector->sampler->ring, on_record, collector);
}

static void follow_hotplug(struct collector *collector)
{
	/* Nothing was reported of what processes did on the new CPU before we got to it. */
	if (sampler_follow_hotplug(collector->sampler, collector->log))
		process_table_note_loss(collector->tracker.processes,
					collector->tracker.known_until, clock_monotonic());
}

static void drain(struct collector *collector, bool last)
{
	struct sampler *sampler = collector->sampler;
	const struct drained *drained;
	struct raw_batch *batch;

	process_table_find_dead(collector->tracker.processes);
	drain_swap(sampler->drain);
	/* A record of the new epoch that is still being written may stand before some of the old.
	 */
	for (uint64_t end = ring_written(&sampler->ring); ring_consumed(&sampler->ring) < end;)
		read_ring(collector);
	collector->drain_asked = drain_is_asked_for(sampler->drain);
	drained = drain_read(sampler->drain, &collector->failure);
	if (drained) {
		tracker_catch_up(&collector->tracker);
		batch = harvest_batch(&collector->harvest, drained, last);
		batch->start = collector->drained_at;
		*collector->queue_end = batch;
		collector->queue_end = &batch->next;
		collector->drained_at = drained->time;
		collector->drains++;
		collector->bpf_ns += drained->tally.run_ns;
		process_table_trim(collector->tracker.processes, drained->time);
		deferred_trim(&collector->deferred, drained->epoch);
	}
	if (collector->cgroups)
		cgroup_names_trim(collector->cgroups);
	eventfd_write(collector->ready_fd, 1);
}

static void begin_sampling(struct collector *collector)
{
	uint64_t length = collector->options->length_ns;

	tracker_meet_targets(&collector->tracker);
	while (sampler_announce_targets(collector->sampler))
		read_ring(collector);
	collector->missed_before = programs_missed(collector->sampler->programs);
	collector->began = collector->drained_at = clock_monotonic();
	collector->next_drain = collector->began + drain_period(collector);
	collector->end_at = length ? collector->began + length : UINT64_MAX;
	collector->sampling = true;
	sources_enable(collector->sampler->sources, true);
	while (sampler_capture_waiting(collector->sampler)) {
		read_ring(collector);
		if (collector->drain_asked)
			drain(collector, false);
	}
}

static void end_sampling(struct collector *collector)
{
	sources_enable(collector->sampler->sources, false);
	if (collector->sampling)
		drain(collector, true);
	collector->sampling = false;
	collector->begin_at = UINT64_MAX;
}

static void keep_schedule(struct collector *collector)
{
	uint64_t now = clock_monotonic();

	if (!collector->sampling) {
		if (now >= collector->begin_at)
			begin_sampling(collector);
	} else if (now >= collector->end_at) {
		end_sampling(collector);
	} else if (now >= collector->next_drain) {
		collector->next_drain =
			MAX(collector->next_drain, now - drain_period(collector) / 2) +
			drain_period(collector);
		drain(collector, false);
		follow_hotplug(collector);
	} else if (collector->drain_asked) {
		drain(collector, false);
	}
}

static void *run(void *argument)
{
	enum {
		WAKE,
		RING,
		SIDEBAND,
		HOTPLUG,
		LIFETIME,
		SOURCES
	};
	struct collector *collector = argument;
	const struct sampler *sampler = collector->sampler;
	uint64_t rest_until = 0;

	setpriority(PRIO_PROCESS, gettid(),
		    MIN(getpriority(PRIO_PROCESS, gettid()) + NICENESS, 19));
	take_lock(collector);
	for (;;) {
		bool resting = clock_monotonic() < rest_until;
		struct pollfd fds[SOURCES] = {
			[WAKE] = { .fd = collector->wake_fd, .events = POLLIN },
			[RING] = { .fd = sampler->ring.fd, .events = POLLIN },
			[SIDEBAND] = { .fd = resting ? -1 : sideband_fd(sampler->sideband),
				       .events = POLLIN },
			[HOTPLUG] = { .fd = sampler->hotplug.socket, .events = POLLIN },
			[LIFETIME] = { .fd = collector->lifetime.poller, .events = POLLIN },
		};
		uint64_t until = collector->sampling ? MIN(collector->next_drain, collector->end_at)
						     : collector->begin_at;

		if (collector->drain_asked)
			until = 0;
		pthread_mutex_unlock(&collector->lock);
		poll(fds, SOURCES, clock_timeout_ms(resting ? MIN(until, rest_until) : until));
		if (fds[WAKE].revents)
			return NULL;
		take_lock(collector);
		if (fds[HOTPLUG].revents)
			follow_hotplug(collector);
		if (fds[SIDEBAND].revents) {
			tracker_catch_up(&collector->tracker);
			rest_until = tracker_rest_until(&collector->tracker);
		}
		read_ring(collector);
		keep_schedule(collector);
		if (!collector->targets_exited &&
		    lifetime_is_over(&collector->lifetime, fds[LIFETIME].revents)) {
			collector->targets_exited = true;
			eventfd_write(collector->ready_fd, 1);
		}
	}
}

int collector_start(struct collector *collector, struct error *err)
{
	sigset_t all, before;
	int code;

	collector->begin_at = clock_monotonic() + collector->options->delay_ns;
	if (!collector->options->delay_ns)
		begin_sampling(collector);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	code = pthread_create(&collector->thread, NULL, run, collector);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	collector->has_thread = !code;
	return code ? error_errno(err, code, "cannot start the collector's thread") : 0;
}

void collector_stop(struct collector *collector)
{
	end_thread(collector);
	end_sampling(collector);
}

void collector_drain(struct collector *collector)
{
	take_lock(collector);
	if (collector->sampling) {
		drain(collector, false);
		collector->next_drain = collector->drained_at + drain_period(collector);
	}
	pthread_mutex_unlock(&collector->lock);
}

int collector_set_frequency(struct collector *collector, uint64_t frequency, struct error *err)
{
	int result;

	take_lock(collector);
	result = sources_set_frequency(collector->sampler->sources, frequency, err);
	if (result == 0)
		collector->frequency = frequency;
	pthread_mutex_unlock(&collector->lock);
	return result;
}

int collector_fd(const struct collector *collector)
{
	return collector->ready_fd;
}

struct raw_batch *collector_take(struct collector *collector, struct error *failure)
{
	struct raw_batch *batches;
	eventfd_t signals;

	take_lock(collector);
	eventfd_read(collector->ready_fd, &signals);
	batches = TAKE_PTR(collector->queue);
	collector->queue_end = &collector->queue;
	*failure = collector->failure;
	pthread_mutex_unlock(&collector->lock);
	return batches;
}

bool collector_targets_exited(const struct collector *collector)
{
	return collector->targets_exited;
}

void collector_stats(struct collector *collector, struct session_stats *stats)
{
	const struct sampler *sampler = collector->sampler;
	struct unwind_table_stats tables;
	struct sideband_stats sideband;

	take_lock(collector);
	tables = unwind_tables_stats(collector->deferred.tables);
	sideband = sideband_stats(sampler->sideband);
	stats->throttles = sideband.throttles;
	stats->mapping_records_lost = sideband.lost;
	stats->tasks_not_followed = programs_control(sampler->programs)->unfollowed;
	stats->hits_missed = collector->began
				     ? programs_missed(sampler->programs) - collector->missed_before
				     : 0;
	stats->drains = collector->drains;
	stats->table_pages_built = tables.pages_built;
	stats->table_pages_evicted =
		tables.pages_evicted + publisher_pages_evicted(sampler->publisher);
	stats->frequency = collector->frequency;
	stats->elapsed_ns = (collector->sampling ? clock_monotonic() : collector->drained_at) -
			    collector->began;
	stats->cpus = cpus_count(&sampler->hotplug.online);
	stats->bpf_ns = collector->bpf_ns + drain_pending_run_ns(sampler->drain);
	pthread_mutex_unlock(&collector->lock);
	stats->map_bytes = collector->map_bytes;
}
