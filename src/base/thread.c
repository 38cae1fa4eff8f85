#include "base/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

enum {
	NICENESS_STEP = 10
};

int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument, struct error *err)
{
	sigset_t all, before;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return code ? error_errno(err, code, "cannot start a thread") : 0;
}

int thread_raised_niceness(void)
{
	return getpriority(PRIO_PROCESS, gettid()) - NICENESS_STEP;
}

void thread_raise_priority(void)
{
	setpriority(PRIO_PROCESS, gettid(), thread_raised_niceness());
}

bool thread_is_blocked(pid_t tid)
{
	AUTO_FREE char *status = file_read("/proc/self/task/%d/status", tid);

	return !status || !strstr(status, "\nState:\tR");
}

bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
	const struct timespec until = { (time_t)(deadline / NS_PER_S),
					(long)(deadline % NS_PER_S) };

	if (deadline == UINT64_MAX)
		return pthread_cond_wait(condition, lock) == 0;
	return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}
