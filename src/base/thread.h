/* Starting a background thread, and waiting on a condition. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* The thread blocks every signal, so that the main thread gets them. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument,
		 struct error *err);
/* For a thread that does little, but must do it while a short-lived process lives. It may fail. */
void thread_raise_priority(void);
/* The niceness that it would give the calling thread. */
int thread_raised_niceness(void);
/* Whether one of our threads is asleep or gone, rather than running or waiting for a CPU. */
bool thread_is_blocked(pid_t tid);
/* False once the monotonic clock has reached `deadline`, which is UINT64_MAX for none. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
