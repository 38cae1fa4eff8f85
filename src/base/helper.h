/*
 * Runs a function in a helper process, and gives up on it after a deadline.
 *
 * A thread that waits for a FUSE server cannot be interrupted or even killed, and its process
 * cannot exit until the server answers. So every system call that may reach such a file system is
 * made by a forked helper, which holds none of our descriptors and can be left behind. Helpers
 * are forked on demand, are reused, and exit when they have been idle for a few seconds.
 *
 * Safe to call from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

#define HELPER_DEADLINE_NS (1500 * NS_PER_MS)
#define HELPER_MAX_MESSAGE (65 << 10)

/* Whom a helper acts as. All zeros leaves it with our own user and capabilities. */
struct helper_user {
	uid_t uid;
	gid_t gid;
};

/*
 * Returns the size of its reply, or -1 with errno set. `fd` is the call's descriptor, or -1. It may
 * set `*result_fd`. It runs after a fork of a process with threads, so it must take none of our
 * locks.
 */
typedef ssize_t helper_function(const void *request, int fd, void *reply, int *result_fd);

struct helper_call {
	helper_function *run;
	/*
	 * What might not answer, such as a device. While it has a helper stuck, calls fail at once.
	 */
	uint64_t place;
	struct helper_user user;
	int fd; /* borrowed; -1 for none */
	const void *request;
	size_t request_size;
	void *reply;
	size_t reply_size;
};

/*
 * Returns what the function did; or -1 with ETIMEDOUT, or with EPERM if we may not act as the
 * user. The function may be run twice. `result_fd` may be NULL if the function sets none.
 */
ssize_t helper_run(const struct helper_call *call, int *result_fd);

/*
 * A slow file system can answer every call in time, and still take minutes over a large file. This
 * bounds the calling thread's waits. From the time `from`, or once `signal_fd` (borrowed; -1 for
 * none) is readable, they may add up to HELPER_DEADLINE_NS. After that, only a call that is
 * answered within a few milliseconds succeeds, so a healthy mount can still be read.
 */
void helper_hurry_from(uint64_t from, int signal_fd);
/* Forgets what the calling thread has waited so far. */
void helper_renew_patience(void);

/* The CPU time that all helpers have used, which getrusage() leaves out. */
uint64_t helper_cpu_ns(void);
