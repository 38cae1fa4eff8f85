/*
 * What a thread that sleeps on a futex is waiting for. Locks, conditions and idle pools all look
 * the same to the kernel, so the libraries' and runtimes' function names tell them apart.
 */
#pragma once

#include <stdbool.h>

/* Where a stack has frames of several kinds, the later kind in this list wins. */
enum futex_wait {
	FUTEX_WAIT_UNKNOWN, /* taken for a lock */
	/*
	 * A pool's loop, which also runs the pool's work. It is idle only if no frame of the same
	 * language comes after it.
	 */
	FUTEX_WAIT_IDLE_IF_INNERMOST,
	FUTEX_WAIT_IDLE,
	FUTEX_WAIT_GIL, /* a lock that is made of a condition */
	/*
	 * A condition with no timeout, which is idle even within the GIL. There a thread that has
	 * let go waits for the next to get a CPU, and nobody holds the lock meanwhile.
	 */
	FUTEX_WAIT_SIGNAL,
	FUTEX_WAIT_LOCK,
	/* For these the futex is the thread's own, so its address does not say which lock. */
	FUTEX_WAIT_PARKED,
	FUTEX_WAIT_MONITOR,
};

/* `frame` is a frame's text, without the suffix of a folded stack. */
enum futex_wait futex_wait_of_frame(const char *frame);
/* By the variable that holds the futex. */
enum futex_wait futex_wait_of_variable(const char *name);
/* What to call a lock whose futex does not say which it is. NULL for the other kinds. */
const char *futex_wait_lock_name(enum futex_wait wait);

/*
 * Whether a function says nothing of a holder: it is part of releasing a lock or of starting a
 * thread, or has no name.
 */
bool futex_is_lock_code(const char *function);
