/* The threads that wait for each lock, under --locks. */
#pragma once

#include "joins.h"

#define QUEUE_SLOTS 2048
/*
 * Visiting every waiter at each release would slow a crowded lock. So after one visit, the next
 * releases skip it for a while, and the first one after that is charged with all the time since.
 * The pause is random, so that it cannot fall into step with the program. This is its mean.
 */
#define LONG_QUEUE 32
#define PAUSE_FOR_EACH_WAITER_NS 2000

/*
 * Locks share these by a hash, and a thread takes the first free slot. A waiter that finds none is
 * still counted, all at once, by the release that wakes it.
 */
struct lock_queue {
	/* Of the waiters that woke without a release, and are not asleep again. */
	__u64 owed_count;
	__u64 owed_lock;   /* the last one's */
	__u32 owed_thread; /* the last one */
	__u32 length;	   /* no slot beyond this has been used */
	__u64 paused_lock, paused_until;
	__u64 condition;    /* the last lock that was found to be one: see lock_conditions.h */
	__u64 releasing;    /* the lock whose release is being counted, or 0 */
	__u64 signalled_at; /* when `condition` was last released */
	__u32 threads[QUEUE_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct lock_queue);
} lock_queues SEC(".maps");

static __always_inline struct lock_queue *queue_of(__u32 process, __u64 address)
{
	return array_at(&lock_queues, hash_mix(process, LOCK_OF(address)) % LOCK_QUEUES);
}

struct slot_change {
	struct lock_queue *queue;
	__u32 from, to;
};

static __always_inline __u32 *queue_slot(struct lock_queue *queue, __u64 index)
{
	OPAQUE(index);
	return &queue->threads[index % QUEUE_SLOTS];
}

static long try_slot(__u32 index, struct slot_change *change)
{
	__u32 *slot = queue_slot(change->queue, index), length;

	if (FRESH(*slot) != change->from ||
	    __sync_val_compare_and_swap(slot, change->from, change->to) != change->from)
		return 0;
	/* If two CPUs do this at once, it ends up longer than it need be, and never shorter. */
	length = FRESH(change->queue->length);
	if (index >= length)
		__sync_fetch_and_add(&change->queue->length, index + 1 - length);
	return 1;
}

static __always_inline void queue_remove(struct lock_queue *queue, __u32 tid)
{
	bpf_loop(queue->length, try_slot, &(struct slot_change){ queue, tid, 0 }, 0);
}

static __always_inline void queue_add(struct lock_queue *queue, __u32 tid)
{
	queue_remove(queue, tid);
	bpf_loop(QUEUE_SLOTS, try_slot, &(struct slot_change){ queue, 0, tid }, 0);
}

static __always_inline bool queue_is_paused(const struct lock_queue *queue, __u64 address,
					    __u64 now)
{
	return queue->paused_lock == LOCK_OF(address) && now < queue->paused_until;
}

/* Call it after a visit to all of a lock's waiters. */
static __always_inline void queue_pause(struct lock_queue *queue, __u64 address, __u64 now,
					__u32 waiters)
{
	if (waiters <= LONG_QUEUE)
		return;
	queue->paused_lock = LOCK_OF(address);
	queue->paused_until =
		now + bpf_get_prandom_u32() % (2 * waiters * PAUSE_FOR_EACH_WAITER_NS);
}
