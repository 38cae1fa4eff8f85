/*
 * The loop that record, top and agent share: it collects from a session until it is time to stop.
 */
#pragma once

#include <poll.h>

#include "session/session.h"

#define RUN_NEVER UINT64_MAX

enum run_step {
	RUN_FAIL = -1,
	RUN_GO_ON,
	RUN_STOP,
};

/*
 * Times are on the monotonic clock. A hook may change the fields, and may be NULL if it is not
 * needed.
 */
struct run {
	struct session *session;
	struct profile *profile; /* what is being filled; the caller owns it */
	int signal_fd; /* this and the next end the run by becoming readable; -1 for none */
	int command_fd;
	bool outlives_targets; /* go on after session_targets_exited() */
	uint64_t length_ns;    /* from the beginning of sampling; 0 for no end */
	uint64_t interval_end;
	uint64_t intervals_from; /* unless 0: if sampling begins later, they move by as much */

	void *context;
	/* Takes the place of poll(), for a caller that has descriptors of its own to wait for. */
	enum run_step (*wait)(void *context, struct pollfd *fds, size_t count, int timeout_ms,
			      struct error *err);
	/* Samples have been added to `profile`. */
	enum run_step (*on_collect)(void *context, struct error *err);
	/* `profile` has all the samples up to `interval_end`, which this hook must move on. */
	enum run_step (*on_interval)(void *context, struct error *err);
};

#define RUN_INIT ((struct run){ .signal_fd = -1, .command_fd = -1, .interval_end = RUN_NEVER })

/* It moves on for as long as sampling is late to begin. */
uint64_t run_end(const struct run *run);

/*
 * The session must have been started. It is stopped on return, after a failure too, and one more
 * session_collect() gets its last samples. The descriptors are left unread.
 */
int run_until_stopped(struct run *run, struct error *err);
