#include "session/lifetime.h"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "sampler/selection.h"

/* Threads and descendants have no descriptor to wait on. */
#define CHECK_EVERY_NS (200 * NS_PER_MS)

void lifetime_init(struct lifetime *lifetime, const struct sampler *sampler,
		   const struct target *target)
{
	struct epoll_event once = { .events = EPOLLIN | EPOLLONESHOT };

	*lifetime = (struct lifetime){ sampler, target, .poller = -1 };
	if (!target->pids.len || target->from_exec)
		return;
	lifetime->poller = epoll_create1(EPOLL_CLOEXEC);
	array_for_each(pid, &sampler->pids) {
		int pidfd = (int)syscall(SYS_pidfd_open, *pid, 0);

		/* Short of descriptors, take it to live for ever rather than end the run early. */
		lifetime->alive += pidfd >= 0 || errno != ESRCH;
		if (pidfd < 0)
			continue;
		array_push(&lifetime->pidfds, pidfd);
		epoll_ctl(lifetime->poller, EPOLL_CTL_ADD, pidfd, &once);
	}
}

void lifetime_deinit(struct lifetime *lifetime)
{
	array_for_each(pidfd, &lifetime->pidfds)
		close(*pidfd);
	array_deinit(&lifetime->pidfds);
	cleanup_close(&lifetime->poller);
}

static bool threads_have_exited(const struct target *target)
{
	struct task_status status;

	array_for_each(tid, &target->tids) {
		if (task_status_read(*tid, &status) && !status.has_exited)
			return false;
	}
	return target->tids.len > 0;
}

bool lifetime_is_over(struct lifetime *lifetime, bool signalled)
{
	const struct target *target = lifetime->target;
	struct epoll_event event;

	if (!signalled && clock_monotonic() < lifetime->next_check)
		return false;
	lifetime->next_check = clock_monotonic() + CHECK_EVERY_NS;
	while (signalled && epoll_wait(lifetime->poller, &event, 1, 0) == 1)
		lifetime->alive--;
	if (threads_have_exited(target))
		return true;
	return lifetime->poller >= 0 && !lifetime->alive &&
	       !(target->follow_children && selection_has_descendants(lifetime->sampler->programs));
}
