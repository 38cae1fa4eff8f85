#include "session/collect/collector.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/file.h"
#include "base/thread.h"
#include "heap/prober.h"
#include "runtime/expected.h"
#include "sampler/selection.h"
#include "session/collect/harvest.h"
#include "session/collect/lifetime.h"
#include "session/collect/outbox.h"
#include "session/collect/schedule.h"

/* How long a batch waits for a file to be opened, and a caller for a slow file system. */
#define HURRY_NS NS_PER_S
#define CROWDED_DRAIN_NS (200 * NS_PER_MS)

enum {
	/* The queue to naming has this much room, and more for each count that a drain can have. */
	QUEUE_BYTES = 24 << 20,
	QUEUE_BYTES_PER_COUNT = 2 << 10,
	FINISH_TICK_MS = 2,
	FEW_DESCRIPTORS = 16,
};

struct collector {
	const struct session_options *options;
	const struct log *log;
	struct sampler *sampler;
	struct cgroup_names *cgroups;
	struct cgroup_follower *follower;
	uint64_t map_bytes; /* read once, since all the large maps are preallocated */
	struct runtime_finder *runtimes;
	struct prober *prober; /* under --heap and --alloc */
	struct crew crew;
	pthread_t thread;
	bool has_thread;
	int wake_fd;  /* tells the thread to end */
	int ready_fd; /* tells the caller to look */
	atomic_bool targets_exited;

	pthread_mutex_t turnstile; /* held while waiting for the lock */
	/* The thread holds this whenever it is not asleep. It covers all that follows. */
	pthread_mutex_t lock;
	struct tracker tracker;
	struct deferred *deferred;
	struct harvest harvest;
	struct lifetime lifetime;
	struct schedule schedule;
	bool drain_asked;
	uint64_t frequency, drains, bpf_ns, missed_before;
	struct outbox outbox;
	struct error failure;
};

/* A mutex is not fair: a thread that never has to sleep would take it back for ever. */
static void take_lock(struct collector *collector)
{
	pthread_mutex_lock(&collector->turnstile);
	pthread_mutex_lock(&collector->lock);
	pthread_mutex_unlock(&collector->turnstile);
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
		collector->cgroups = cgroup_names_create(&options->target->host, collector->log);
		cgroup_names_use_workers(collector->cgroups, collector->crew.readers);
		labels.v1_hierarchy = cgroup_names_v1_hierarchy(collector->cgroups);
	} else if (options->target->host.runtime_dirs.len && !options->target->cgroups.len) {
		log_warning(
			collector->log,
			"--runtime-dir does nothing without --container or --group-by container");
	}
	return labels;
}

struct collector *collector_create(const struct session_options *options, const struct log *log,
				   struct error *err)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	struct sampler_request request = { .target = options->target,
					   .settings = options->sampling,
					   .lines = options->symbols.lines,
					   .is_delayed = options->delay_ns };
	bool has_crew;

	collector->options = options;
	collector->log = log;
	has_crew = crew_init(&collector->crew);
	pthread_mutex_init(&collector->turnstile, NULL);
	pthread_mutex_init(&collector->lock, NULL);
	collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	collector->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	request.can_load_later = !options->drops_privileges;
	request.expected_runtimes =
		runtimes_expected(options->target, options->sampling.mode != SAMPLING_EVENT ||
							   options->sampling.event);
	request.labels = choose_labels(collector);
	request.drain_ns = schedule_drain_period(options);
	if (!has_crew || collector->wake_fd < 0 || collector->ready_fd < 0)
		error_errno(err, errno, "cannot start the collector");
	else
		collector->sampler = sampler_create(&request, log, err);
	if (!collector->sampler) {
		collector_destroy(collector);
		return NULL;
	}
	collector->frequency = sampler_plan(collector->sampler)->frequency;
	if (options->measures_maps)
		collector->map_bytes = programs_map_bytes(sampler_programs(collector->sampler));
	outbox_init(&collector->outbox,
		    QUEUE_BYTES + (size_t)sampler_plan(collector->sampler)->sizes.counts *
					  QUEUE_BYTES_PER_COUNT);
	tracker_init(&collector->tracker, collector->sampler, options->target, collector->cgroups,
		     collector->crew.readers);
	collector->deferred = deferred_create(&collector->tracker, &collector->crew, options);
	harvest_init(&collector->harvest, &collector->tracker, collector->deferred,
		     sampler_drain(collector->sampler));
	lifetime_init(&collector->lifetime, collector->sampler, options->target);
	if (sampler_plan(collector->sampler)->config.runtimes) {
		collector->runtimes = runtime_finder_create(
			sampler_plan(collector->sampler), sampler_programs(collector->sampler),
			sampler_publisher(collector->sampler), log, err);
		collector->tracker.runtimes = collector->runtimes;
		if (!collector->runtimes) {
			collector_destroy(collector);
			return NULL;
		}
	}
	if (sampler_plan(collector->sampler)->heap.mode) {
		collector->prober = prober_create(sampler_plan(collector->sampler),
						  sampler_programs(collector->sampler),
						  options->target, log, err);
		if (!collector->prober) {
			collector_destroy(collector);
			return NULL;
		}
	}
	return collector;
}

static void end_thread(struct collector *collector)
{
	cgroup_follower_stop(TAKE_PTR(collector->follower));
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
	prober_destroy(collector->prober);
	outbox_deinit(&collector->outbox);
	if (collector->sampler) {
		lifetime_deinit(&collector->lifetime);
		harvest_deinit(&collector->harvest);
		deferred_destroy(collector->deferred);
		tracker_deinit(&collector->tracker);
		runtime_finder_destroy(collector->runtimes);
		sampler_destroy(collector->sampler);
	}
	cgroup_names_destroy(collector->cgroups);
	crew_deinit(&collector->crew);
	cleanup_close(&collector->wake_fd);
	cleanup_close(&collector->ready_fd);
	pthread_mutex_destroy(&collector->lock);
	pthread_mutex_destroy(&collector->turnstile);
	free(collector);
}

const struct sampler_plan *collector_plan(const struct collector *collector)
{
	return sampler_plan(collector->sampler);
}

struct name_feed *collector_name_feed(const struct collector *collector)
{
	return collector->runtimes ? runtime_finder_feed(collector->runtimes) : NULL;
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
		runtime_finder_wake(collector->runtimes);
		deferred_unwind(collector->deferred, record);
		break;
	case RECORD_PIECE:
		deferred_add_piece(collector->deferred, record);
		break;
	case RECORD_RUNTIME:
		runtime_finder_learn(collector->runtimes, record, size);
		break;
	default:
		break;
	}
}

static void read_ring(struct collector *collector)
{
	ring_read(sampler_ring(collector->sampler), on_record, collector);
	runtime_finder_wake(collector->runtimes);
}

static void follow_hotplug(struct collector *collector)
{
	/* Nothing was reported of what processes did on the new CPU before we got to it. */
	if (sampler_follow_hotplug(collector->sampler, collector->log))
		process_table_note_loss(collector->tracker.processes,
					collector->tracker.known_until, clock_monotonic());
}

static bool release_batches(struct collector *collector)
{
	uint64_t now = clock_monotonic();

	return outbox_release(&collector->outbox, now - MIN(now, HURRY_NS));
}

/* When take_answers() is due, even if no worker has answered. */
static uint64_t answers_deadline(const struct collector *collector)
{
	uint64_t held = outbox_held_since(&collector->outbox);
	bool is_due_later = held != UINT64_MAX && held + HURRY_NS >= clock_monotonic();

	return MIN(deferred_deadline(collector->deferred),
		   is_due_later ? held + HURRY_NS + 1 : UINT64_MAX);
}

static void take_answers(struct collector *collector)
{
	crew_clear_answers(&collector->crew);
	tracker_settle(&collector->tracker);
	deferred_resume(collector->deferred);
	if (release_batches(collector))
		eventfd_write(collector->ready_fd, 1);
}

/* For the caller's thread, with the lock held: waits until all that has been drained is ready. */
static void finish_batches(struct collector *collector)
{
	struct pollfd answers = { .fd = collector->crew.answers_fd, .events = POLLIN };
	uint64_t until = collector->schedule.drained_at;

	deferred_hurry(collector->deferred, clock_monotonic() + HURRY_NS);
	take_answers(collector);
	while (outbox_held_since(&collector->outbox) <= until) {
		/* The collector's thread may take the answers first, hence the timeout. */
		pthread_mutex_unlock(&collector->lock);
		poll(&answers, 1, FINISH_TICK_MS);
		take_lock(collector);
		take_answers(collector);
	}
	deferred_hurry(collector->deferred, 0);
}

static void drain(struct collector *collector, bool last)
{
	struct sampler *sampler = collector->sampler;
	const struct drained *drained;
	struct raw_batch *batch;

	process_table_find_dead(collector->tracker.processes);
	drain_swap(sampler_drain(sampler));
	/* A record of the new epoch, still being written, may stand before some of the old. */
	for (uint64_t end = ring_written(sampler_ring(sampler));
	     ring_consumed(sampler_ring(sampler)) < end;)
		read_ring(collector);
	collector->drain_asked = drain_is_asked_for(sampler_drain(sampler));
	drained = drain_read(sampler_drain(sampler), &collector->failure);
	if (drained) {
		tracker_catch_up(&collector->tracker);
		batch = harvest_batch(&collector->harvest, drained, last);
		if (collector->prober)
			heap_maps_read_sites(sampler_programs(sampler), drained->epoch, last,
					     &batch->sites, &collector->failure);
		runtime_finder_flush(collector->runtimes);
		batch->names_progress = runtime_finder_progress(collector->runtimes);
		batch->start = collector->schedule.drained_at;
		outbox_add(&collector->outbox, batch);
		collector->schedule.drained_at = drained->time;
		collector->drains++;
		collector->bpf_ns += drained->tally.run_ns;
		process_table_trim(collector->tracker.processes, drained->time);
		unloaded_check_step(&collector->tracker.unloaded, collector->tracker.processes,
				    drained->time);
		deferred_trim(collector->deferred, drained->epoch);
	}
	if (collector->cgroups)
		cgroup_names_trim(collector->cgroups);
	if (!release_batches(collector) && outbox_held_since(&collector->outbox) != UINT64_MAX)
		return;
	eventfd_write(collector->ready_fd, 1);
}

static void prepare_for_sleepers(struct collector *collector)
{
	struct programs *programs = sampler_programs(collector->sampler);
	struct error err;

	if (programs_prepare_iterator(programs, &err) == 0)
		return;
	if (programs_iterator_fd(programs) < 0)
		collector->failure = err;
	else
		log_warning(collector->log, "threads that are already waiting may lack frames: %s",
			    err.message);
}

static void begin_sampling(struct collector *collector)
{
	tracker_meet_targets(&collector->tracker);
	while (sampler_announce_targets(collector->sampler))
		read_ring(collector);
	/* So that a target's first sample has its frames. Nothing is being sampled yet. */
	if (collector->runtimes)
		name_feed_wait(collector_name_feed(collector),
			       runtime_finder_progress(collector->runtimes),
			       clock_monotonic() + NS_PER_S);
	prepare_for_sleepers(collector);
	if (collector->prober)
		prober_start(collector->prober,
			     collector->options->delay_ns ? NULL : collector->options->command,
			     &collector->failure);
	collector->missed_before = programs_missed(sampler_programs(collector->sampler));
	schedule_begin(&collector->schedule);
	sampler_enable(collector->sampler, true);
	if (collector->prober)
		log_debug(collector->log, "allocations are being counted");
	while (sampler_capture_waiting(collector->sampler)) {
		read_ring(collector);
		if (collector->drain_asked)
			drain(collector, false);
	}
}

static void end_sampling(struct collector *collector)
{
	sampler_enable(collector->sampler, false);
	if (collector->schedule.is_sampling)
		drain(collector, true);
	/* After the drain, or blocks would be freed unseen before it. */
	if (collector->prober)
		prober_stop(collector->prober);
	collector->schedule.is_sampling = false;
}

/* What is known of a process that has exited can be let go only after a drain. */
static bool needs_room(const struct collector *collector)
{
	return process_table_is_crowded() &&
	       clock_monotonic() > collector->schedule.drained_at + CROWDED_DRAIN_NS;
}

static void keep_schedule(struct collector *collector)
{
	switch (schedule_take_due(&collector->schedule)) {
	case TASK_BEGIN:
		begin_sampling(collector);
		break;
	case TASK_END:
		end_sampling(collector);
		break;
	case TASK_DRAIN:
		drain(collector, false);
		follow_hotplug(collector);
		break;
	case TASK_NONE:
		if (collector->schedule.is_sampling &&
		    (collector->drain_asked || needs_room(collector)))
			drain(collector, false);
		break;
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
		ANSWERS,
		SOURCES
	};
	struct collector *collector = argument;
	struct sampler *sampler = collector->sampler;
	uint64_t rest_until = 0;

	thread_raise_priority();
	take_lock(collector);
	for (;;) {
		bool resting = clock_monotonic() < rest_until;
		struct pollfd fds[SOURCES] = {
			[WAKE] = { .fd = collector->wake_fd, .events = POLLIN },
			[RING] = { .fd = sampler_ring(sampler)->fd, .events = POLLIN },
			[SIDEBAND] = { .fd = resting ? -1 : sideband_fd(sampler_sideband(sampler)),
				       .events = POLLIN },
			[HOTPLUG] = { .fd = sampler_hotplug_fd(sampler), .events = POLLIN },
			[LIFETIME] = { .fd = collector->lifetime.poller, .events = POLLIN },
			[ANSWERS] = { .fd = collector->crew.answers_fd, .events = POLLIN },
		};
		uint64_t answers_due = answers_deadline(collector);
		uint64_t until = schedule_deadline(&collector->schedule);

		until = collector->drain_asked ? 0 : MIN(until, answers_due);
		pthread_mutex_unlock(&collector->lock);
		cpu_account_flush();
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
		if (fds[ANSWERS].revents || clock_monotonic() >= answers_due)
			take_answers(collector);
		read_ring(collector);
		keep_schedule(collector);
		if (!collector->targets_exited &&
		    lifetime_is_over(&collector->lifetime, fds[LIFETIME].revents)) {
			collector->targets_exited = true;
			eventfd_write(collector->ready_fd, 1);
		}
	}
}

static int move_cgroup(void *programs, const struct cgroup_move *move, struct error *err)
{
	return selection_move_cgroup(programs, move, err);
}

static int follow_cgroups(struct collector *collector, struct error *err)
{
	const struct target *target = collector->options->target;

	if (!target->cgroups.len)
		return 0;
	collector->follower = cgroup_follower_start(
		target, move_cgroup, sampler_programs(collector->sampler), collector->log, err);
	return collector->follower ? 0 : -1;
}

int collector_start(struct collector *collector, struct error *err)
{
	if (follow_cgroups(collector, err) < 0)
		return -1;
	if (collector->runtimes &&
	    runtime_finder_start(collector->runtimes, collector->crew.answers_fd, err) < 0)
		return -1;
	schedule_init(&collector->schedule, collector->options);
	if (!collector->options->delay_ns)
		begin_sampling(collector);
	if (collector->failure.message[0])
		return error_set(err, "%s", collector->failure.message);
	if (file_spare_descriptors() < FEW_DESCRIPTORS)
		log_warning(collector->log, "hardly any more files can be opened, so stacks may be "
					    "cut and lack names; raise `ulimit -n`");
	collector->has_thread = thread_start(&collector->thread, run, collector, err) == 0;
	return collector->has_thread ? 0 : -1;
}

void collector_stop(struct collector *collector)
{
	end_thread(collector);
	collector->schedule.is_cancelled = true;
	take_lock(collector);
	end_sampling(collector);
	finish_batches(collector);
	pthread_mutex_unlock(&collector->lock);
}

void collector_drain(struct collector *collector)
{
	take_lock(collector);
	if (collector->schedule.is_sampling) {
		drain(collector, false);
		schedule_restart_period(&collector->schedule);
	}
	finish_batches(collector);
	pthread_mutex_unlock(&collector->lock);
}

int collector_set_frequency(struct collector *collector, uint64_t frequency, struct error *err)
{
	int result;

	take_lock(collector);
	result = sampler_set_frequency(collector->sampler, frequency, err);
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
	batches = outbox_take(&collector->outbox);
	*failure = collector->failure;
	pthread_mutex_unlock(&collector->lock);
	return batches;
}

uint64_t collector_beginning(const struct collector *collector)
{
	return schedule_beginning(&collector->schedule);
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
	tables = deferred_table_stats(collector->deferred);
	sideband = sideband_stats(sampler_sideband(sampler));
	stats->throttles = sideband.throttles;
	stats->mapping_records_lost += sideband.lost;
	stats->tasks_not_followed = programs_control(sampler_programs(sampler))->unfollowed;
	stats->hits_missed =
		collector->schedule.began
			? programs_missed(sampler_programs(sampler)) - collector->missed_before
			: 0;
	stats->drains = collector->drains;
	stats->table_pages_built = tables.pages_built;
	stats->table_pages_evicted =
		tables.pages_evicted + publisher_pages_evicted(sampler_publisher(sampler));
	stats->frequency = collector->frequency;
	stats->elapsed_ns = schedule_elapsed(&collector->schedule);
	stats->cpus = sampler_online_cpus(sampler);
	stats->bpf_ns = collector->bpf_ns + drain_pending_run_ns(sampler_drain(sampler));
	pthread_mutex_unlock(&collector->lock);
	stats->map_bytes = collector->map_bytes;
	stats->loading_ns =
		extensions_cpu_ns(programs_extensions(sampler_programs(collector->sampler)));
	if (collector->prober)
		prober_stats(collector->prober, &stats->heap);
}
