/*
 * Samples are missed until the kernel knows the new cgroup, so speed matters. An engine makes the
 * cgroup well before it starts the program, and inotify reports that at once for the folders above
 * the old one. The engine may write the container's name a little later, or use a folder that is
 * not watched, so each report is followed by further looks at growing intervals.
 */
#include "process/cgroup_follower.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"

#define FIRST_PAUSE_NS (4 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S
/*
 * A search reads every container's state, and a name may never come back. So looking may take one
 * part in CPU_SHARE of a CPU, after a burst of this much CPU time.
 */
#define CPU_SHARE 500
#define BURST_NS (200 * NS_PER_MS)

struct followed {
	struct cgroup_ref cgroup;
	bool has_warned; /* since it last moved */
};

struct cgroup_follower {
	const struct container_host *host;
	const struct log *log;
	cgroup_move_handler *handle;
	void *context;
	ARRAY(struct followed) list;
	int stop_fd;
	int changes_fd; /* -1 if inotify is used up, which leaves a look each second */
	pthread_t thread;
	bool has_thread;
};

/* Watching a folder twice is harmless. One that is missing shows up in its parent's watch. */
static void watch_ancestors(const struct cgroup_follower *follower, const char *path)
{
	AUTO_FREE char *folder = xstrdup(path);
	struct stat status;
	dev_t hierarchy = 0;

	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (stat(folder, &status) < 0)
			continue;
		if (hierarchy && status.st_dev != hierarchy)
			return;
		hierarchy = status.st_dev;
		inotify_add_watch(follower->changes_fd, folder, IN_CREATE | IN_DELETE | IN_ONLYDIR);
	}
}

static bool is_shared(const struct cgroup_follower *follower, const struct followed *followed)
{
	array_for_each(other, &follower->list)
		if (other != followed && other->cgroup.id == followed->cgroup.id &&
		    other->cgroup.hierarchy == followed->cgroup.hierarchy)
			return true;
	return false;
}

static int move_to(struct cgroup_follower *follower, struct followed *followed,
		   struct cgroup_ref *next, struct error *err)
{
	const struct cgroup_move move = { next->hierarchy, followed->cgroup.id, next->id,
					  is_shared(follower, followed) };

	if (follower->handle(follower->context, &move, err) < 0)
		return -1;
	cgroup_ref_deinit(&followed->cgroup);
	*followed = (struct followed){ .cgroup = *next };
	*next = (struct cgroup_ref){ 0 };
	log_note(follower->log, "'%s' was restarted, and is still being profiled",
		 followed->cgroup.typed);
	return 0;
}

static void look(struct cgroup_follower *follower, struct followed *followed)
{
	AUTO(cgroup_ref_deinit) struct cgroup_ref next = { 0 };
	struct error err;
	int found;

	watch_ancestors(follower, followed->cgroup.path);
	found = cgroup_find_successor(follower->host, &followed->cgroup, &next, &err);
	if (!found || (found > 0 && move_to(follower, followed, &next, &err) == 0))
		return;
	if (!followed->has_warned)
		log_warning(follower->log, "'%s' has ended, and cannot be followed yet: %s",
			    followed->cgroup.typed, err.message);
	followed->has_warned = true;
}

/*
 * Waits until `deadline`, or until `changes_fd` reports something. False when it is time to stop.
 */
static bool pause_until(const struct cgroup_follower *follower, uint64_t deadline, int changes_fd)
{
	struct pollfd fds[] = { { .fd = follower->stop_fd, .events = POLLIN },
				{ .fd = changes_fd, .events = POLLIN } };

	poll(fds, ARRAY_SIZE(fds), clock_timeout_ms(deadline));
	return !fds[0].revents;
}

static bool take_changes(const struct cgroup_follower *follower)
{
	char events[4096];
	bool any = false;

	while (read(follower->changes_fd, events, sizeof(events)) > 0)
		any = true;
	return any;
}

static void *run(void *argument)
{
	struct cgroup_follower *follower = argument;
	uint64_t pause = LONGEST_PAUSE_NS, cpu_ns = 0, now;
	uint64_t paid_at = 0; /* when the CPU time used so far will be within its share */

	thread_raise_priority();
	do {
		uint64_t cpu_before = cpu_ns;

		pause = take_changes(follower) ? FIRST_PAUSE_NS : MIN(2 * pause, LONGEST_PAUSE_NS);
		array_for_each(followed, &follower->list)
			look(follower, followed);
		now = clock_monotonic();
		cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
		paid_at = MAX(paid_at, now) + (cpu_ns - cpu_before) * CPU_SHARE;
	} while (pause_until(follower, paid_at - MIN(paid_at, BURST_NS * CPU_SHARE), -1) &&
		 pause_until(follower, now + pause, follower->changes_fd));
	return NULL;
}

struct cgroup_follower *cgroup_follower_start(const struct target *target,
					      cgroup_move_handler *handle, void *context,
					      const struct log *log, struct error *err)
{
	struct cgroup_follower *follower = xmalloc(sizeof(*follower));

	*follower = (struct cgroup_follower){
		.host = &target->host, .log = log, .handle = handle, .context = context
	};
	follower->changes_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	array_for_each(cgroup, &target->cgroups)
		array_push(&follower->list, (struct followed){ .cgroup = cgroup_ref_copy(cgroup) });
	follower->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (follower->stop_fd < 0)
		error_errno(err, errno, "cannot watch the target's cgroups");
	else
		follower->has_thread = thread_start(&follower->thread, run, follower, err) == 0;
	if (follower->has_thread)
		return follower;
	cgroup_follower_stop(follower);
	return NULL;
}

void cgroup_follower_stop(struct cgroup_follower *follower)
{
	if (!follower)
		return;
	if (follower->has_thread) {
		eventfd_write(follower->stop_fd, 1);
		pthread_join(follower->thread, NULL);
	}
	array_for_each(followed, &follower->list)
		cgroup_ref_deinit(&followed->cgroup);
	array_deinit(&follower->list);
	cleanup_close(&follower->stop_fd);
	cleanup_close(&follower->changes_fd);
	free(follower);
}
