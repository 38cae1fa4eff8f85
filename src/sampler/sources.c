#include "sampler/sources.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/checks.h"
#include "machine/perf.h"
#include "sampler/sideband.h"

enum {
	NO_CPU = -1,
	FEW_TRACEPOINTS = 8
};

struct open_event {
	int fd;
	int link; /* or -1 */
	int cpu;  /* of a counter */
};

struct sources {
	const struct sampler_plan *plan;
	const struct programs *programs;
	const struct target *target;
	ARRAY(struct open_event) events;
	uint64_t frequency;
	bool enabled;
};

/* Takes `fd`. */
static int attach(struct sources *sources, int fd, int cpu, size_t index, struct error *err)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = plan_cookie(sources->plan, index));
	int program = programs_event_fd(sources->programs);
	struct open_event event = { fd, -1, cpu };
	int result, code;

	if (sources->plan->config.many_sources)
		result = event.link = bpf_link_create(program, fd, BPF_PERF_EVENT, &options);
	else
		result = ioctl(fd, PERF_EVENT_IOC_SET_BPF, program);
	code = errno;
	array_push(&sources->events, event);
	if (result >= 0)
		return 0;
	machine_explain_bpf(err, code, "cannot attach the BPF program");
	return error_prefix(err, "%s", sources->plan->event.sources.items[index].name);
}

/* The program then runs for hits on every CPU, whichever the event is opened on. */
static int open_traced(struct sources *sources, size_t index, pid_t pid, struct error *err)
{
	const struct event_source *source = &sources->plan->event.sources.items[index];
	struct perf_event_attr attr = source->attr;
	struct cpus online;
	int fd;

	if (cpus_online(&online, err) < 0)
		return -1;
	fd = perf_open(&attr, pid, pid < 0 ? (int)cpus_limit(&online) - 1 : -1, 0);
	/* A process whose main thread has exited cannot be named to perf. */
	if (fd < 0 && errno == ESRCH && pid > 0)
		fd = perf_open(&attr, -1, (int)cpus_limit(&online) - 1, 0);
	if (fd < 0)
		return machine_explain_event(err, errno, &attr, source->name);
	return attach(sources, fd, NO_CPU, index, err);
}

struct sources *sources_create(const struct sampler_plan *plan, const struct programs *programs,
			       const struct target *target, struct error *err)
{
	struct sources *sources = xmalloc(sizeof(*sources));
	/* A uprobe for the whole machine makes every process that maps the file take the trap. */
	bool one_process =
		event_is_uprobe(&plan->event) && target->pids.len == 1 && !target->follow_children;

	*sources = (struct sources){ plan, programs, target, .frequency = plan->frequency };
	programs_control(programs)->sample_ns =
		plan->frequency ? NS_PER_S / plan->frequency : plan->period;
	for (size_t i = 0; plan->event.class != EVENT_COUNTER && i < plan->event.sources.len; i++) {
		if (open_traced(sources, i, one_process ? target->pids.items[0] : -1, err) < 0) {
			sources_destroy(sources);
			return NULL;
		}
	}
	return sources;
}

static bool holds_fd(const struct sources *sources, int fd)
{
	array_for_each(event, &sources->events) {
		if (event->fd == fd || event->link == fd)
			return true;
	}
	return false;
}

/*
 * The last close of a tracepoint waits for RCU, which for hundreds adds up to many seconds. So an
 * orphan holds copies of them, and nothing else, until the descriptor returned here is closed.
 */
static int hand_to_orphan(const struct sources *sources)
{
	int ends[2], highest = 0;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	array_for_each(event, &sources->events)
		highest = MAX(highest, MAX(event->fd, event->link));
	highest = MAX(highest, MAX(ends[0], ends[1]));
	child = fork();
	if (child == 0) {
		for (int fd = 0; fd <= highest; fd++) {
			if (fd != ends[0] && !holds_fd(sources, fd))
				close(fd);
		}
		syscall(SYS_close_range, highest + 1, ~0U, 0);
		if (fork() == 0)
			_exit(read(ends[0], &highest, 1) < 0);
		_exit(0);
	}
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return ends[1];
}

static void close_event(struct open_event *event)
{
	cleanup_close(&event->link);
	cleanup_close(&event->fd);
}

void sources_destroy(struct sources *sources)
{
	int orphan = -1;

	if (!sources)
		return;
	if (sources->plan->event.class != EVENT_COUNTER && sources->events.len > FEW_TRACEPOINTS)
		orphan = hand_to_orphan(sources);
	array_for_each(event, &sources->events)
		close_event(event);
	cleanup_close(&orphan);
	array_deinit(&sources->events);
	free(sources);
}

/* A period, or a frequency for an event whose period the kernel is to adjust. */
static uint64_t rate_setting(const struct sources *sources)
{
	if (!sources->frequency)
		return sources->plan->period;
	if (sources->plan->busy_rate)
		return MAX(sources->plan->busy_rate / sources->frequency, 1);
	return sources->frequency;
}

static int open_counter(struct sources *sources, size_t index, unsigned cpu, int buffer_fd,
			struct error *err)
{
	const struct event_source *source = &sources->plan->event.sources.items[index];
	struct perf_event_attr attr = source->attr;
	int fd;

	attr.disabled = 1;
	attr.freq = sources->frequency && !sources->plan->busy_rate;
	attr.sample_period = rate_setting(sources);
	/* Without this, the kernel refuses to let a precise event's program ask for stacks. */
	if (attr.precise_ip)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	sideband_share_format(&attr);
	fd = perf_open(&attr, -1, (int)cpu, 0);
	if (fd < 0)
		return machine_explain_event(err, errno, &attr, source->name);
	if (attach(sources, fd, (int)cpu, index, err) < 0)
		return -1;
	ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer_fd);
	if (sources->enabled)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

int sources_open_cpu(struct sources *sources, unsigned cpu, int buffer_fd, struct error *err)
{
	const struct event *event = &sources->plan->event;
	const struct cpus *wanted = &sources->target->cpus;

	if (event->class != EVENT_COUNTER || (cpus_count(wanted) && !cpus_has(wanted, cpu)))
		return 0;
	for (size_t i = sources->events.len; i--;) {
		if (sources->events.items[i].cpu != (int)cpu)
			continue;
		close_event(&sources->events.items[i]);
		sources->events.items[i] = sources->events.items[--sources->events.len];
	}
	for (size_t i = 0; i < event->sources.len; i++) {
		if (event_source_covers(&event->sources.items[i], cpu) &&
		    open_counter(sources, i, cpu, buffer_fd, err) < 0)
			return -1;
	}
	return 0;
}

size_t sources_count(const struct sources *sources)
{
	return sources->events.len;
}

void sources_enable(struct sources *sources, bool enabled)
{
	sources->enabled = enabled;
	programs_control(sources->programs)->enabled = enabled;
	array_for_each(event, &sources->events) {
		if (event->cpu != NO_CPU)
			ioctl(event->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

int sources_set_frequency(struct sources *sources, uint64_t frequency, struct error *err)
{
	uint64_t setting;

	if (!sources->frequency || !frequency)
		return error_set(err, "only sampling by frequency can be slowed down");
	if (machine_check_frequency(frequency, err) < 0)
		return -1;
	sources->frequency = frequency;
	setting = rate_setting(sources);
	programs_control(sources->programs)->sample_ns = NS_PER_S / frequency;
	/*
	 * This fails only for a CPU that has gone offline, whose event is opened anew on its
	 * return.
	 */
	array_for_each(event, &sources->events)
		ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &setting);
	return 0;
}
