#include "runtime/futex/waits.h"

#include <fnmatch.h>
#include <string.h>

#include "base/macros.h"

static const struct {
	const char *pattern;
	enum futex_wait wait;
} rules[] = {
	/* C and C++ */
	{ "*pthread_cond_wait", FUTEX_WAIT_SIGNAL },
	{ "*pthread_cond_*wait*", FUTEX_WAIT_IDLE },
	{ "*pthread_barrier_wait*", FUTEX_WAIT_IDLE },
	{ "*pthread_*join*", FUTEX_WAIT_IDLE },
	{ "std::__atomic_futex_unsigned_base::_M_futex_wait*", FUTEX_WAIT_IDLE },
	{ "std::latch::wait*", FUTEX_WAIT_IDLE },
	{ "std::__atomic_wait_address<*std::latch::*", FUTEX_WAIT_IDLE },
	{ "std::__atomic_wait_address_v<*", FUTEX_WAIT_IDLE },
	{ "uv_sem_wait*", FUTEX_WAIT_IDLE },
	/* OpenMP. libgomp makes its own system calls, and is usually stripped. */
	{ "[[]libgomp*", FUTEX_WAIT_IDLE_IF_INNERMOST },
	{ "gomp_*barrier_wait*", FUTEX_WAIT_IDLE },
	{ "GOMP_critical_*start", FUTEX_WAIT_LOCK },
	{ "omp_set_*lock*", FUTEX_WAIT_LOCK },
	{ "__pthread_mutex_cond_lock*", FUTEX_WAIT_LOCK },
	/* Rust */
	{ "*Condvar*::wait*", FUTEX_WAIT_IDLE },
	{ "std::thread::*park*", FUTEX_WAIT_IDLE },
	{ "<std::thread::*Thread>::park*", FUTEX_WAIT_IDLE },
	{ "*std::*Parker*::park*", FUTEX_WAIT_IDLE },
	{ "std::sync::mp[ms]c::*", FUTEX_WAIT_IDLE },
	{ "<std::sync::mp[ms]c::*", FUTEX_WAIT_IDLE },
	/* Go's threads that have no goroutine to run */
	{ "runtime.note*sleep*", FUTEX_WAIT_IDLE },
	/* threading and multiprocessing build conditions, events and joins out of locks. */
	{ "*wait (threading.py*", FUTEX_WAIT_IDLE },
	{ "*wait (synchronize.py*", FUTEX_WAIT_IDLE },
	{ "*join (threading.py*", FUTEX_WAIT_IDLE },
	{ "_shutdown (threading.py*", FUTEX_WAIT_IDLE },
	/* SimpleQueue, on which the threads of a pool wait for work. It may have no names. */
	{ "_queue_SimpleQueue_get*", FUTEX_WAIT_IDLE },
	{ "[[]_queue.cpython-*", FUTEX_WAIT_IDLE },
	{ "_worker (thread.py*", FUTEX_WAIT_IDLE_IF_INNERMOST },
	{ "worker (pool.py*", FUTEX_WAIT_IDLE_IF_INNERMOST },
	{ "*_handle_tasks (pool.py*", FUTEX_WAIT_IDLE_IF_INNERMOST },
	{ "*_handle_results (pool.py*", FUTEX_WAIT_IDLE_IF_INNERMOST },
	{ "take_gil*", FUTEX_WAIT_GIL },
	/* The JVM */
	{ "PosixSemaphore::*wait*", FUTEX_WAIT_IDLE },
	{ "LinuxWaitBarrier::wait*", FUTEX_WAIT_IDLE },
	{ "java.util.concurrent.locks.Reentrant*Lock*.*[lL]ock*", FUTEX_WAIT_PARKED },
	{ "ObjectMonitor::[eE]nter*", FUTEX_WAIT_MONITOR },
	{ "ObjectMonitor::[rR]eenter*", FUTEX_WAIT_MONITOR },
};

enum futex_wait futex_wait_of_frame(const char *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (fnmatch(rules[i].pattern, frame, 0) == 0)
			return rules[i].wait;
	}
	return FUTEX_WAIT_UNKNOWN;
}

/* The GIL is a condition in this variable, which is exported even where take_gil() has no name. */
enum futex_wait futex_wait_of_variable(const char *name)
{
	return strcmp(name, "_PyRuntime") == 0 ? FUTEX_WAIT_GIL : FUTEX_WAIT_UNKNOWN;
}

const char *futex_wait_lock_name(enum futex_wait wait)
{
	if (wait == FUTEX_WAIT_PARKED)
		return "java.util.concurrent";
	return wait == FUTEX_WAIT_MONITOR ? "monitor" : NULL;
}

bool futex_is_lock_code(const char *function)
{
	static const char *const patterns[] = {
		"[[]*",
		"*[uU]nlock",
		"*_unlock_*",
		"*futex*",
		"*lll_*",
		"*pthread_*",
		"*sem_post*",
		"*syscall*",
		"std::*",
		"<std::*",
		"core::*",
		"<core::*",
		"__wake*",
		"~*_guard",
		"~*_lock",
		"java.util.concurrent.locks.*",
		"jdk.internal.misc.*",
		"ObjectMonitor::*",
		"*::monitor*exit*",
		/* The wrappers in Python's logging, threading and multiprocessing. */
		"Handler.release",
		"_RLock.release",
		"Condition.__exit__",
		"SemLock.__exit__",
		"runtime.semawakeup",
		"runtime.unlock*",
		/* What is left of a stripped program's stack. */
		"_start",
		"__libc_start_*",
		"clone",
		"__clone*",
		"clone3",
		"start_thread",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i], function, 0) == 0)
			return true;
	}
	return false;
}
