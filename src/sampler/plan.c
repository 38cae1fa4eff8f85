#include "sampler/plan.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/cycle_rate.h"
#include "event/lookup.h"
#include "machine/checks.h"
#include "machine/kernel_version.h"
#include "process/procfs.h"
#include "runtime.h"
#include "sample.h"
#include "sampler/heap_plan.h"
#include "sampler/uprobes.h"

enum {
	KIB = 1 << 10,
	MIB = 1 << 20,
	HIGH_FREQUENCY = 5000,
	/* The kernel's clocks go no faster, whatever they are asked. */
	SHORTEST_CLOCK_PERIOD = 10000,
	/* A rate to size for, where events come as fast as the target causes them. */
	ASSUMED_EVENT_RATE = 32768,
	/* In samples a second: the agent's default, on up to 4 CPUs. */
	SLOW_RATE = 80,
	/* The most at which the collector can replay every sample for a while. */
	MODEST_RATE = 8000,
	CHUNKS_PER_COUNT = 4,
	/* With the other selectors, this stays within a power of two of buckets. */
	MAX_DESCENDANTS = 32000,
	LOADING_DESCRIPTORS = 96,
};

#define FIRST_PID_NAMESPACE 0xeffffffcU

static uint64_t power_of_two_within(uint64_t wanted, uint64_t low, uint64_t high)
{
	uint64_t size = low;

	while (size < wanted && size < high)
		size *= 2;
	return size;
}

static int plan_rate(struct sampler_plan *plan, const struct sampling_settings *settings,
		     const struct log *log, struct error *err)
{
	uint64_t rate;

	plan->period = settings->period;
	if (plan->event.class != EVENT_COUNTER) {
		plan->period = MAX(plan->period, 1);
		if (settings->frequency_given)
			return error_set(err, "%s has no frequency; use -c N to take one hit in N",
					 plan->event.name);
		return plan->period > UINT32_MAX ? error_set(err, "that period is too long") : 0;
	}
	if (!plan->period)
		plan->frequency = settings->frequency ?: SAMPLING_DEFAULT_FREQUENCY;
	if (plan->event.is_clock && plan->period && plan->period < SHORTEST_CLOCK_PERIOD)
		return error_set(err, "the period of %s is in nanoseconds, and at least %d",
				 plan->event.name, SHORTEST_CLOCK_PERIOD);
	rate = plan->event.is_clock && plan->period ? NS_PER_S / plan->period : plan->frequency;
	if (rate && machine_check_frequency(rate, err) < 0)
		return -1;
	if (rate > HIGH_FREQUENCY)
		log_warning(
			log,
			"at %" PRIu64
			" Hz the overhead can distort the profile; 99 to 999 Hz is usually enough",
			rate);
	return 0;
}

/*
 * Given a frequency, the kernel keeps adjusting the period so as to take that many samples a
 * second, however few events there are. A CPU that is 5% busy would get as many samples of cycles
 * as one that is never idle. So an event with a steady rate gets a fixed period, and the samples of
 * any other are weighed by the periods that the kernel chose.
 */
static void plan_frequency(struct sampler_plan *plan)
{
	struct event *event = &plan->event;

	if (event->is_clock) {
		plan->busy_rate = NS_PER_S;
		return;
	}
	if (event->is_cycles)
		plan->busy_rate = event_cycle_rate(event);
	if (event->weight == EVENT_WEIGHT_NONE) {
		event_weigh_by_period(event);
		plan->shows_samples = event->is_cycles;
	}
}

static enum weight_source choose_weight(const struct sampler_plan *plan)
{
	const struct event *event = &plan->event;

	if (event->weight == EVENT_WEIGHT_FIELD)
		return WEIGHT_FIELD;
	if (event->weight == EVENT_WEIGHT_ARGUMENT)
		return WEIGHT_ARGUMENT;
	if (event->weight == EVENT_WEIGHT_PERIOD)
		return WEIGHT_PERIOD;
	return event->is_clock ? WEIGHT_SAMPLE_TIME : WEIGHT_NONE;
}

static int plan_event(struct sampler_plan *plan, const struct sampler_request *request,
		      const struct log *log, struct error *err)
{
	const struct sampling_settings *settings = &request->settings;
	/* A timer cannot interrupt the scheduler's tracepoints, as a PMU's NMI could. */
	const char *name = plan->mode == SAMPLING_WALL ? "cpu-clock" : settings->event;

	if (plan->mode != SAMPLING_EVENT && plan->mode != SAMPLING_WALL)
		return 0;
	if (event_init(&plan->event, name, settings->weight, request->target, err) < 0 ||
	    plan_rate(plan, settings, log, err) < 0)
		return -1;
	if (plan->frequency)
		plan_frequency(plan);
	plan->config.weight = choose_weight(plan);
	plan->config.weight_argument = plan->event.weight_argument;
	plan->config.precise = plan->event.sources.items[0].attr.precise_ip != 0;
	if (plan->event.class == EVENT_COUNTER)
		return 0;
	plan->config.period = plan->period;
	plan->config.only_cookie = plan_cookie(plan, 0);
	plan->config.many_sources =
		plan->event.class == EVENT_TRACEPOINT && plan->event.sources.len > 1;
	if (plan->config.many_sources && plan->legacy &&
	    libbpf_probe_bpf_helper(BPF_PROG_TYPE_TRACEPOINT, BPF_FUNC_get_attach_cookie, NULL) !=
		    1)
		return error_set(err, "several tracepoints at once need Linux 5.15; name just one");
	return 0;
}

static void plan_phases(struct sampler_plan *plan, const struct sampling_settings *settings)
{
	static const uint8_t phases[] = {
		[SAMPLING_OFF_CPU] = 1 << PHASE_BLOCKED,
		[SAMPLING_RUNQ] = 1 << PHASE_RUNNABLE,
		[SAMPLING_WALL] = 1 << PHASE_RUNNING | 1 << PHASE_BLOCKED | 1 << PHASE_RUNNABLE,
		[SAMPLING_SYSCALLS] = 0,
		[SAMPLING_LOCKS] = 1 << PHASE_BLOCKED,
		[SAMPLING_HEAP] = 0,
		[SAMPLING_ALLOC] = 0,
	};

	plan->joins = settings->wakers || plan->mode == SAMPLING_LOCKS;
	plan->config.phases = phases[plan->mode];
	plan->config.block_states = settings->block_states ?: UINT8_MAX;
	plan->config.min_block_ns = settings->min_block_ns;
}

static enum user_stack_method choose_unwinder(const struct sampler_plan *plan,
					      const struct sampling_settings *settings,
					      const struct log *log)
{
	const char *modern = plan_follows_waits(plan) ? "5.18" : "5.17";
	struct error reason;

	if (settings->kernel_only)
		return USER_STACK_NONE;
	if (!machine_user_reads_are_safe(&reason)) {
		log_warning(log, "%s", reason.message);
		return USER_STACK_HELPER;
	}
	if (settings->unwind == UNWIND_METHOD_FP && plan->legacy) {
		log_note(log, "before Linux %s, stacks from frame pointers stop at %u frames",
			 modern, plan->config.trace_depth);
		return USER_STACK_HELPER;
	}
	if (settings->unwind == UNWIND_METHOD_FP)
		return USER_STACK_FRAME_POINTER;
	if (settings->unwind == UNWIND_METHOD_AUTO && plan->legacy)
		log_note(
			log,
			"before Linux %s, stacks are copied out to be unwound, and lack the language runtimes' frames; "
			"--unwind fp costs less, for programs built with frame pointers",
			modern);
	if (settings->unwind == UNWIND_METHOD_COPY || plan->legacy || !HAVE_UNWIND_TABLES)
		return USER_STACK_COPY;
	return USER_STACK_TABLES;
}

/* Its interrupt may come after the thread has entered the kernel, which did not cause the event. */
static bool counts_only_user_mode(const struct event *event)
{
	array_for_each(source, &event->sources) {
		if (!source->attr.exclude_kernel || source->attr.exclude_user)
			return false;
	}
	return event->class == EVENT_COUNTER && event->sources.len;
}

static void plan_stacks(struct sampler_plan *plan, const struct sampling_settings *settings,
			const struct log *log)
{
	int64_t kernel_limit = MAX_TRACE_FRAMES;

	file_read_number("/proc/sys/kernel/perf_event_max_stack", &kernel_limit);
	plan->config.trace_depth = CLAMP(kernel_limit, 1, MAX_TRACE_FRAMES);
	plan->config.max_depth = settings->max_depth ?: MAX_USER_FRAMES;
	plan->config.kernel_stack = !settings->user_only &&
				    (settings->kernel_only || !counts_only_user_mode(&plan->event));
	plan->config.user_stack = choose_unwinder(plan, settings, log);
	if (getrandom(&plan->config.hash_seed, sizeof(uint64_t), GRND_NONBLOCK) < 0)
		plan->config.hash_seed = clock_monotonic();
}

/* A uprobe fires before its function has made a frame, so the chain leaves out the caller. */
static int check_uprobe_stacks(const struct sampler_plan *plan,
			       const struct sampling_settings *settings, const struct log *log,
			       struct error *err)
{
	if (!event_is_uprobe(&plan->event) || settings->kernel_only)
		return 0;
	if (settings->unwind == UNWIND_METHOD_FP)
		return error_set(err, "at a uprobe, frame pointers skip the function's caller; "
				      "leave out --unwind fp");
	if (plan->config.user_stack == USER_STACK_HELPER)
		log_warning(log, "on this kernel, the probed function's direct caller is left out");
	return 0;
}

static int plan_heap(struct sampler_plan *plan, const struct sampling_settings *settings,
		     struct error *err)
{
	struct heap_plan heap = { 0 };

	if (heap_plan_init(&heap, settings, err) < 0)
		return -1;
	if (plan->legacy || plan->config.user_stack == USER_STACK_HELPER)
		return error_set(
			err,
			"--heap and --alloc must read the target's memory, which this kernel does not allow");
	plan->heap = heap.config;
	plan->period = plan->config.period = heap.period;
	plan->sizes.heap_blocks = heap.blocks;
	plan->config.kernel_stack = false;
	plan->has_uprobe_links = uprobes_have_links();
	return 0;
}

static int add_hierarchy(struct sampler_config *config, uint32_t hierarchy, struct error *err)
{
	for (uint32_t i = 0; i < config->hierarchy_count; i++) {
		if (config->hierarchies[i] == hierarchy)
			return 0;
	}
	if (config->hierarchy_count == SELECT_MAX_HIERARCHIES)
		return error_set(err, "the cgroups may be in %d hierarchies at most",
				 SELECT_MAX_HIERARCHIES);
	config->hierarchies[config->hierarchy_count++] = hierarchy;
	return 0;
}

static int plan_filter(struct sampler_plan *plan, const struct sampler_request *request,
		       struct error *err)
{
	const struct target *target = request->target;
	struct sampler_config *config = &plan->config;
	/* A counter is simply not opened on other CPUs. The other programs run on all. */
	bool traces = !plan_samples_counter(plan) || plan_follows_waits(plan);
	struct stat namespace;

	config->selector_kinds =
		!!target->pids.len << SELECT_PID | !!target->tids.len << SELECT_TID |
		!!target->uids.len << SELECT_UID | !!target->comms.len << SELECT_COMM |
		!!target->cgroups.len << SELECT_CGROUP |
		(traces && cpus_count(&target->cpus)) << SELECT_CPU;
	config->idle = request->settings.idle;
	config->from_exec = target->from_exec;
	config->follow_children = target->follow_children;
	config->ignored_pid = traces ? getpid() : 0;
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		config->pid_namespace = namespace.st_ino;
	array_for_each(cgroup, &target->cgroups) {
		if (add_hierarchy(config, cgroup->hierarchy, err) < 0)
			return -1;
	}
	return 0;
}

static bool has_known_rate(const struct sampler_plan *plan)
{
	return plan->mode == SAMPLING_EVENT && (plan->frequency || plan->event.is_clock);
}

/* Samples per second, on the whole machine. */
static uint64_t expected_rate(const struct sampler_plan *plan, unsigned cpus)
{
	if (has_known_rate(plan))
		return (plan->frequency ?: NS_PER_S / plan->period) * cpus;
	return (uint64_t)ASSUMED_EVENT_RATE * MAX(cpus / 16, 1);
}

/* On the whole machine. sysinfo() has the same figure, but in 16 bits. */
static uint64_t count_threads(void)
{
	AUTO_FREE char *load = file_read("/proc/loadavg");
	const char *slash = load ? strchr(load, '/') : NULL;

	return slash ? strtoull(slash + 1, NULL, 10) : 0;
}

/*
 * Threads go to sleep in a few hundred places in the kernel, and --syscalls and --heap have no
 * kernel stacks at all. So those modes need few buckets. A stack that finds none goes into chunks.
 */
static uint64_t most_traces(const struct sampler_plan *plan)
{
	return plan->mode == SAMPLING_EVENT || plan_uses_frame_pointers(plan) ? 8192 : 1024;
}

/* The maps have room for a whole interval of distinct stacks, and are drained when half full. */
static void plan_sizes(struct sampler_plan *plan, const struct sampler_request *request,
		       unsigned cpus)
{
	const struct sampling_settings *settings = &request->settings;
	const struct target *target = request->target;
	struct map_sizes *sizes = &plan->sizes;
	uint64_t rate = expected_rate(plan, cpus);
	/* Few samples reach little code, and need little room in the ring. */
	bool is_slow = rate <= SLOW_RATE;
	uint64_t table_bytes = target_selects_tasks(target) || is_slow ? 4 * MIB : 8 * MIB;
	/* Room for a second of 4 KB snapshots, as at a start. A quarter, if the rate is a guess. */
	uint64_t ring_per_sample = has_known_rate(plan) ? 4 * KIB : KIB;
	uint64_t threads = count_threads();

	sizes->counts = settings->map_entries
				?: power_of_two_within(rate * MIN(request->drain_ns, 4 * NS_PER_S) /
							       NS_PER_S,
						       1024, 1 << 17);
	/* Where the target sets the pace, naming falls behind before half as many run out. */
	sizes->chunks = sizes->counts * (has_known_rate(plan) || settings->map_entries
						 ? CHUNKS_PER_COUNT
						 : CHUNKS_PER_COUNT / 2);
	plan->config.counts_high = sizes->counts / 2;
	plan->config.chunks_high = sizes->chunks / 2;
	plan->config.trace_buckets = power_of_two_within(sizes->counts / 4, 1, most_traces(plan));
	sizes->ring_bytes = settings->ring_bytes
				    ? power_of_two_within(settings->ring_bytes, 64 * KIB, 1 << 30)
				    : power_of_two_within(rate * ring_per_sample,
							  is_slow ? MIB : 2 * MIB, 64 * MIB);
	if (!settings->ring_bytes && !plan_follows_waits(plan) &&
	    plan->config.user_stack < USER_STACK_COPY)
		sizes->ring_bytes = power_of_two_within(rate * 64, 256 * KIB, 4 * MIB);
	/* A step's record is about 100 bytes, and one deep stack may send a thousand. */
	sizes->step_ring_bytes =
		plan->config.user_stack == USER_STACK_TABLES && plan->config.runtimes
			? CLAMP(sizes->ring_bytes / 8, 256 * KIB, 4 * MIB)
			: (uint32_t)getpagesize();
	table_bytes = settings->table_bytes ?: table_bytes * CLAMP(cpus / 16, 1, 8);
	sizes->arena_cells = plan->config.user_stack == USER_STACK_TABLES ? table_bytes / 8 : 1;
	sizes->selectors = 1 + target->pids.len + target->tids.len + target->uids.len +
			   target->comms.len + target->cgroups.len + cpus_count(&target->cpus) +
			   (target->follow_children ? MAX_DESCENDANTS : 0);
	/* A process that is crowded out of its slot has its samples deferred. */
	plan->config.process_slots =
		power_of_two_within(MAX(cpus * 256, threads * 4), 4096, 1 << 17);
	sizes->waits = plan_follows_waits(plan) || plan->mode == SAMPLING_SYSCALLS
			       ? power_of_two_within(threads * 2, 16384, 1 << 20)
			       : 1;
}

static void warn_of_unused_settings(const struct sampler_plan *plan,
				    const struct sampler_request *request, const struct log *log)
{
	const struct sampling_settings *settings = &request->settings;
	const struct target *target = request->target;

	if (settings->kernel_only &&
	    (settings->max_depth || settings->unwind != UNWIND_METHOD_AUTO))
		log_warning(log, "--max-depth and --unwind do nothing with --kernel-only");
	if (settings->table_bytes && plan->config.user_stack != USER_STACK_TABLES &&
	    plan->config.user_stack != USER_STACK_COPY)
		log_warning(log, "--table-size does nothing, since this run uses no unwind tables");
	if (settings->idle && (target->pids.len || target->tids.len))
		log_warning(log, "--idle does nothing, since the idle task is not in the target");
}

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

static bool kernel_is_legacy(const struct sampler_plan *plan)
{
	struct kernel_version version = kernel_version_running();

	/* Every such kernel has all that is needed, and the probe below costs a program's load. */
	if (kernel_version_at_least(version, 6, 0, 0))
		return false;
	/*
	 * Linux 5.17 has bpf_loop(), but cannot read a sleeper's memory, and on arm64 it cannot
	 * compile the exchange that orders our reads. libbpf has no probe for either.
	 */
	if ((plan_follows_waits(plan) || IS_ARM64) && version.major == 5 && version.minor == 17)
		return true;
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_SOCKET_FILTER, BPF_FUNC_loop, NULL) != 1;
}

/*
 * A second copy of the object takes a descriptor for each map. By then each CPU has taken two, and
 * programs' files up to half of the limit.
 */
static bool can_load_later(const struct sampler_request *request, unsigned cpus)
{
	return request->can_load_later && file_spare_descriptors() >= file_descriptor_limit() / 2 +
									      2 * cpus +
									      LOADING_DESCRIPTORS;
}

/* What is not loaded at the start comes as an extension, if the run turns out to need it. */
static void plan_first_parts(struct sampler_plan *plan, const struct sampler_request *request,
			     unsigned cpus, bool loads_later)
{
	struct object_parts *first = &plan->first;
	unsigned later = plan->config.runtimes & ~request->expected_runtimes;
	bool has_tables = plan->config.user_stack == USER_STACK_TABLES;

	first->runtimes = plan->config.runtimes;
	/* Before Linux 6.0, arm64 allows no tail call in a program that has functions. */
	if (!loads_later || plan->legacy || plan->joins || plan->heap.mode ||
	    (IS_ARM64 && !kernel_version_at_least(kernel_version_running(), 6, 0, 0)))
		return;
	first->runtimes &= ~later;
	/* Samples are deferred until the walk is there. Only at a known, modest rate do all fit. */
	first->lacks_table_walk =
		has_tables && plan->frequency && plan->frequency * cpus <= MODEST_RATE;
	first->lacks_table_maps = first->lacks_table_walk && plan->mode == SAMPLING_EVENT;
	if (later & SIDE_STACK_RUNTIMES)
		first->hooks |= 1 << EXTENSION_SIDE_STACK;
	if (first->lacks_table_walk || (has_tables && later))
		first->hooks |= 1 << EXTENSION_TABLE_WALK;
}

/* Their walkers cost twice the others' to verify, so a guess at many runtimes is not worth it. */
static enum sleepers_plan plan_sleepers(const struct sampler_plan *plan,
					const struct sampler_request *request, bool loads_later)
{
	/* A command starts after sampling does. */
	if (!plan_follows_waits(plan) || (plan->config.from_exec && !request->is_delayed))
		return SLEEPERS_NONE;
	return loads_later && __builtin_popcount(plan->first.runtimes & SIDE_STACK_RUNTIMES) > 1
		       ? SLEEPERS_ONCE_MET
		       : SLEEPERS_FIRST;
}

/* Samples are stamped by the kernel's own clock, and compared with ours. */
static int check_clock(struct error *err)
{
	AUTO_FREE char *offsets = file_read("/proc/self/timens_offsets");
	const char *line = offsets ? strstr(offsets, "monotonic") : NULL;

	if (line && strcspn(line, "123456789") < strcspn(line, "\n"))
		return error_set(
			err,
			"this time namespace shifts the monotonic clock; run bpfflame outside it");
	return 0;
}

uint64_t plan_cookie(const struct sampler_plan *plan, size_t index)
{
	const struct event_source *source = &plan->event.sources.items[index];
	union source_cookie cookie = {
		.index = index,
		.field_offset = source->field_offset,
		.field_size = source->field_size,
		.field_signed = source->field_signed,
	};

	return cookie.word;
}

int plan_init(struct sampler_plan *plan, const struct sampler_request *request,
	      const struct log *log, struct error *err)
{
	struct sampler_config *config = &plan->config;
	struct cpus online, possible;
	bool loads_later;

	*plan = (struct sampler_plan){ .mode = request->settings.mode };
	if (machine_check(err) < 0 || check_clock(err) < 0 || procfs_check(err) < 0 ||
	    cpus_online(&online, err) < 0 || cpus_possible(&possible, err) < 0)
		return -1;
	plan_phases(plan, &request->settings);
	plan->legacy = kernel_is_legacy(plan);
	if (plan->legacy && plan->mode == SAMPLING_LOCKS)
		return error_set(err, "--locks needs Linux 5.18; --off-cpu --wakers works here");
	if (plan_event(plan, request, log, err) < 0 || plan_filter(plan, request, err) < 0)
		return -1;
	plan_stacks(plan, &request->settings, log);
	if (sampling_counts_memory(plan->mode) && plan_heap(plan, &request->settings, err) < 0)
		return -1;
	if (check_uprobe_stacks(plan, &request->settings, log, err) < 0)
		return -1;
	warn_of_unused_settings(plan, request, log);
	if (!plan->legacy && config->user_stack != USER_STACK_NONE &&
	    config->user_stack != USER_STACK_HELPER)
		config->runtimes = ALL_RUNTIMES & ~request->settings.no_runtimes;
	/* A runtime's steps are part of the walk by tables. */
	if (plan_uses_frame_pointers(plan))
		config->runtimes &= SIDE_STACK_RUNTIMES;
	loads_later = can_load_later(request, cpus_count(&online));
	plan_first_parts(plan, request, cpus_count(&online), loads_later);
	plan->sleepers = plan_sleepers(plan, request, loads_later);
	config->lines = request->lines;
	config->label_threads = request->labels.threads;
	config->label_cpus = request->labels.cpus;
	config->label_cgroups = request->labels.cgroups;
	config->label_hierarchy = request->labels.v1_hierarchy;
	config->scratch_slots = config->ignored_pid ? MAX_SCRATCH_SLOTS : 1;
	plan->sizes.cpus = cpus_limit(&possible);
	plan_sizes(plan, request, cpus_count(&request->target->cpus) ?: cpus_count(&online));
	return 0;
}

void plan_deinit(struct sampler_plan *plan)
{
	event_deinit(&plan->event);
}
