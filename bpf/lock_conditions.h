/*
 * Locks that are made of a glibc condition and a mutex right after it, as Python's GIL is. A waiter
 * sleeps on the condition with a timeout, over and over, and the holder signals it to release.
 *
 * Between a timeout and its return from pthread_cond_timedwait(), a waiter does two things that
 * would put the blame in the wrong place:
 *
 * - It locks the condition's own lock and then the mutex, and may sleep on either. That is common,
 *   as waiters tend to time out together. It is still waiting for the same holder.
 * - If a signal came just as it timed out, it passes that on to another waiter. That is no release.
 *
 * `is_returning` marks that stretch. Its end is always seen: glibc marks the mutex as contended
 * when it locks it there, so the next unlock makes a system call.
 */
#pragma once

#include "futex.h"
#include "lock_queue.h"

/* Distances from the futexes that waiters sleep on. They cover the layouts since glibc 2.25. */
#define CONDITION_FIRST_FUTEX 24 /* backwards */
#define CONDITION_MUTEX_NEAREST 8
#define CONDITION_MUTEX_FARTHEST 16
/* How far an interpreter's own variables reach from its entry's `base`. */
#define RUNTIME_VARIABLES_SIZE (512 << 10)

/* Call it after a capture, which leaves the entry of the thread's interpreter in the scratch. */
static __always_inline bool lock_is_runtimes_own(const struct scratch *scratch, __u64 address)
{
	return scratch->record.key.side_runtime &&
	       address - scratch->walker.runtime.process.base < RUNTIME_VARIABLES_SIZE;
}

static __always_inline __s64 condition_distance(const struct wait *wait, __u64 address)
{
	return address - LOCK_OF(key_link(&wait->key));
}

/*
 * A waiter that has timed out asks the holder to let go, and waits again. The signal may come
 * before it is asleep, and then it goes straight to the mutex, while the holder's stack is still
 * being taken. Its time must be there when that is done.
 */
static __always_inline bool condition_is_being_signalled(const struct wait *wait)
{
	const struct lock_queue *queue = queue_of(wait->process, key_link(&wait->key));

	return queue && FRESH(queue->releasing) == LOCK_OF(key_link(&wait->key)) &&
	       FRESH(wait->owed_ns);
}

/*
 * Whether the task is going to sleep within the wait that it has timed out of. A program's own
 * condition is no lock, so there a sleep on the mutex is a wait of its own, and may be a deadlock.
 */
static __always_inline bool condition_is_relocking(struct task_struct *task,
						   const struct wait *wait, __u64 address)
{
	__s64 distance = condition_distance(wait, address);
	struct futex_call call;

	return wait->is_runtimes_own && LOCK_OF(distance) && distance >= -CONDITION_FIRST_FUTEX &&
	       distance <= CONDITION_MUTEX_FARTHEST &&
	       (wait->is_returning || condition_is_being_signalled(wait)) &&
	       futex_call_read(task, 1 << FUTEX_WAIT, &call);
}

/* For each futex that a thread wakes. This is also how a lock is found to be a condition. */
static __always_inline void condition_note_wake(struct wait *wait, __u64 address)
{
	__s64 distance = condition_distance(wait, address);
	struct lock_queue *queue;

	if (distance >= -CONDITION_FIRST_FUTEX && distance < CONDITION_MUTEX_NEAREST)
		return;
	if (distance == CONDITION_MUTEX_NEAREST || distance == CONDITION_MUTEX_FARTHEST) {
		wait->unlocked_at = bpf_ktime_get_ns();
		queue = queue_of(wait->process, key_link(&wait->key));
		if (queue && wait->is_returning)
			queue->condition = LOCK_OF(key_link(&wait->key));
	}
	wait->is_returning = false;
}

/*
 * When the current task took the lock that it is now releasing, or 0 if that is not known. A waiter
 * takes it just before it unlocks the mutex, and does not unlock that again while it is the holder.
 */
static __always_inline __u64 condition_taken_at(const struct lock_queue *queue, __u64 address)
{
	const struct wait *own = wait_of(current_task());

	if (!own || queue->condition != LOCK_OF(address) ||
	    LOCK_OF(condition_distance(own, address)))
		return 0;
	return own->unlocked_at;
}

/* Whether the current task, which is waking `address`, is only passing on a holder's signal. */
static __always_inline bool condition_is_passed_on(__u64 address)
{
	const struct wait *own = wait_of(current_task());
	const struct lock_queue *queue;

	if (!own || !own->is_returning || LOCK_OF(condition_distance(own, address)))
		return false;
	queue = queue_of(own->process, address);
	return queue && queue->condition == LOCK_OF(address);
}
