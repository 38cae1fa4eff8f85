#include "sampler/sampler.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "machine/hotplug.h"
#include "sampler/selection.h"
#include "sampler/sources.h"

struct sampler {
	struct sampler_plan plan;
	struct programs *programs;
	struct sideband *sideband;
	struct sources *sources;
	struct hotplug hotplug;
	struct ring ring;
	struct drain *drain;
	struct publisher *publisher;
	pid_list pids;
};

/* Two events per CPU, and a descriptor per mapped file. Before Linux 5.11 maps count as locked. */
static void raise_limits(void)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	/* This needs CAP_SYS_RESOURCE. Without it, the hard limit is the most to be had. */
	setrlimit(RLIMIT_MEMLOCK, &limit);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		if (getrlimit(resources[i], &limit) < 0)
			continue;
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resources[i], &limit);
	}
}

static int open_cpus(struct sampler *sampler, const struct cpus *cpus, struct error *err)
{
	for (unsigned cpu = 0; cpu < sampler->plan.sizes.cpus; cpu++) {
		int buffer;

		if (!cpus_has(cpus, cpu))
			continue;
		buffer = sideband_open_cpu(sampler->sideband, cpu, err);
		/* ENODEV: it has gone offline since the list was read. */
		if (buffer < 0 && err->code == ENODEV)
			continue;
		if (buffer < 0 || sources_open_cpu(sampler->sources, cpu, buffer, err) < 0)
			return -1;
	}
	return 0;
}

static int open_parts(struct sampler *sampler, const struct sampler_request *request,
		      const struct log *log, struct error *err)
{
	const struct sampler_plan *plan = &sampler->plan;

	sampler->programs = programs_load(plan, log, err);
	if (!sampler->programs ||
	    ring_init(&sampler->ring, sampler->programs, "ring", plan->sizes.ring_bytes, err) < 0)
		return -1;
	sampler->drain = drain_create(plan, sampler->programs, err);
	sampler->publisher = publisher_create(plan, sampler->programs, log, err);
	sampler->sideband = sideband_create(plan->sizes.cpus, err);
	if (!sampler->drain || !sampler->publisher || !sampler->sideband)
		return -1;
	sampler->sources = sources_create(plan, sampler->programs, request->target, err);
	if (!sampler->sources || hotplug_init(&sampler->hotplug, err) < 0 ||
	    open_cpus(sampler, &sampler->hotplug.online, err) < 0)
		return -1;
	if (plan->event.sources.len && !sources_count(sampler->sources))
		return error_set(err, "none of the chosen CPUs is online and has %s",
				 plan->event.name);
	return selection_write(sampler->programs, request->target, &sampler->pids, err);
}

struct sampler *sampler_create(const struct sampler_request *request, const struct log *log,
			       struct error *err)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->hotplug.socket = -1;
	raise_limits();
	if (plan_init(&sampler->plan, request, log, err) < 0 ||
	    open_parts(sampler, request, log, err) < 0) {
		sampler_destroy(sampler);
		return NULL;
	}
	return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	hotplug_deinit(&sampler->hotplug);
	sources_destroy(sampler->sources);
	sideband_destroy(sampler->sideband);
	publisher_destroy(sampler->publisher);
	drain_destroy(sampler->drain);
	ring_deinit(&sampler->ring);
	programs_destroy(sampler->programs);
	plan_deinit(&sampler->plan);
	array_deinit(&sampler->pids);
	free(sampler);
}

const struct sampler_plan *sampler_plan(const struct sampler *sampler)
{
	return &sampler->plan;
}

struct programs *sampler_programs(const struct sampler *sampler)
{
	return sampler->programs;
}

struct publisher *sampler_publisher(const struct sampler *sampler)
{
	return sampler->publisher;
}

struct sideband *sampler_sideband(const struct sampler *sampler)
{
	return sampler->sideband;
}

struct drain *sampler_drain(const struct sampler *sampler)
{
	return sampler->drain;
}

struct ring *sampler_ring(struct sampler *sampler)
{
	return &sampler->ring;
}

const pid_list *sampler_pids(const struct sampler *sampler)
{
	return &sampler->pids;
}

unsigned sampler_online_cpus(const struct sampler *sampler)
{
	return cpus_count(&sampler->hotplug.online);
}

int sampler_hotplug_fd(const struct sampler *sampler)
{
	return sampler->hotplug.socket;
}

void sampler_enable(struct sampler *sampler, bool enabled)
{
	sources_enable(sampler->sources, enabled);
}

int sampler_set_frequency(struct sampler *sampler, uint64_t frequency, struct error *err)
{
	return sources_set_frequency(sampler->sources, frequency, err);
}

bool sampler_follow_hotplug(struct sampler *sampler, const struct log *log)
{
	struct cpus arrived;
	struct error err;

	if (!hotplug_check(&sampler->hotplug, &arrived))
		return false;
	if (open_cpus(sampler, &arrived, &err) < 0)
		log_warning(log, "a CPU that came online is not sampled: %s", err.message);
	return true;
}

static bool iterate(int iterator)
{
	char tasks[16];
	ssize_t count;

	if (iterator < 0)
		return false;
	count = read(iterator, tasks, sizeof(tasks));
	return count > 0 || (count < 0 && errno == EAGAIN);
}

bool sampler_announce_targets(struct sampler *sampler)
{
	return iterate(programs_target_iterator_fd(sampler->programs));
}

bool sampler_capture_waiting(struct sampler *sampler)
{
	return iterate(programs_iterator_fd(sampler->programs));
}
