#include "session/run.h"

#include <errno.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/helper.h"

uint64_t run_end(const struct run *run)
{
	return run->length_ns ? session_beginning(run->session) + run->length_ns : RUN_NEVER;
}

static void follow_beginning(struct run *run)
{
	const uint64_t beginning = session_beginning(run->session);

	if (!run->intervals_from)
		return;
	run->interval_end += beginning - run->intervals_from;
	run->intervals_from = beginning;
}

static enum run_step wait_for(struct run *run, struct pollfd *fds, size_t count, struct error *err)
{
	int timeout_ms = clock_timeout_ms(MIN(run->interval_end, run_end(run)));

	if (run->wait)
		return run->wait(run->context, fds, count, timeout_ms, err);
	if (poll(fds, count, timeout_ms) < 0 && errno != EINTR)
		return error_errno(err, errno, "cannot wait for samples");
	return RUN_GO_ON;
}

static enum run_step step(struct run *run, struct error *err)
{
	enum {
		SIGNAL,
		COMMAND,
		SESSION
	};
	struct pollfd fds[] = {
		[SIGNAL] = { .fd = run->signal_fd, .events = POLLIN },
		[COMMAND] = { .fd = run->command_fd, .events = POLLIN },
		[SESSION] = { .fd = session_fd(run->session), .events = POLLIN },
	};
	enum run_step next;
	uint64_t now;

	/* Naming reads files on this thread, and a slow mount must not make it late. */
	helper_hurry_from(MIN(run->interval_end, run_end(run)), run->signal_fd);
	if (!run->outlives_targets && session_targets_exited(run->session))
		return RUN_STOP;
	next = wait_for(run, fds, ARRAY_SIZE(fds), err);
	if (next != RUN_GO_ON)
		return next;
	now = clock_monotonic();
	follow_beginning(run);
	if (fds[SIGNAL].revents || fds[COMMAND].revents || now >= run_end(run))
		return RUN_STOP;
	if (now >= run->interval_end) {
		if (session_flush(run->session, run->profile, err) < 0)
			return RUN_FAIL;
		helper_renew_patience();
		return run->on_interval(run->context, err);
	}
	if (!fds[SESSION].revents)
		return RUN_GO_ON;
	if (session_collect(run->session, run->profile, err) < 0)
		return RUN_FAIL;
	return run->on_collect ? run->on_collect(run->context, err) : RUN_GO_ON;
}

int run_until_stopped(struct run *run, struct error *err)
{
	CPU_WORK_SCOPE(WORK_SAMPLES);
	enum run_step next;

	do
		next = step(run, err);
	while (next == RUN_GO_ON);
	/* The caller is about to read the signal, and then to name the last samples. */
	if (poll(&(struct pollfd){ .fd = run->signal_fd, .events = POLLIN }, 1, 0) == 1)
		helper_hurry_from(0, -1);
	session_stop(run->session);
	return next == RUN_FAIL ? -1 : 0;
}
