/*
 * A read of another process's memory waits for as long as that process is stuck, say on a page of
 * a hung mount. A watch lets a thread walk away from a function that is caught in such a read: the
 * function never goes on, and so touches nothing more. It must hold no lock while it reads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/workers.h"

/*
 * Runs `function` on a worker, and waits for it unless it blocks in a read of the memory of `pid`.
 * Returns whether it ran to its end. It may use the caller's data, as the caller is waiting.
 * A thread that is under a watch already runs it itself.
 */
bool memory_watch_try(struct workers *workers, pid_t pid, void (*function)(void *context),
		      void *context);

/* For a thread that another looks after. Free it with free(), on the thread that it watches. */
struct memory_watch *memory_watch_create(void);
/* Runs `function` on this thread. False if it was abandoned, after which the watch is spent. */
bool memory_watch_run(struct memory_watch *watch, void (*function)(void *context), void *context);
/* For the other thread. False unless the function is in a read just now. */
bool memory_watch_abandon(struct memory_watch *watch);

/* Reads exactly `size` bytes, under this thread's watch if it has one. */
bool memory_watch_read(pid_t pid, uint64_t address, void *to, size_t size);
