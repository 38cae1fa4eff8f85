/*
 * Counting one release of a lock, under --locks: the time that its waiters have slept goes to the
 * stack that held it.
 *
 * Several CPUs can be counting one thread's time, so `since` and `owed_ns` are taken atomically.
 * `since` is 0 while the thread is awake.
 */
#pragma once

#include "lock_conditions.h"

/* Takes the time that the thread has slept and that is not counted yet. */
static __always_inline __u64 lock_take_sleep(struct wait *wait, __u64 now, bool stays_asleep)
{
	__u64 since = FRESH(wait->since);

	if (!since)
		return 0;
	if (!stays_asleep)
		since = __sync_lock_test_and_set(&wait->since, 0);
	else if (since >= now || __sync_val_compare_and_swap(&wait->since, since, now) != since)
		return 0;
	return since && since < now ? now - since : 0;
}

/* Counts a part of a wait. The last part also counts the wait itself, and notes its length. */
static __always_inline void lock_count(struct epoch_hold *hold, struct wait *wait,
				       const struct count_key *key, __u64 ns, bool is_last)
{
	struct sample_count *count;

	count_add(hold, key, is_last, ns);
	atomic_add(&wait->counted_ns, ns);
	if (!is_last)
		return;
	ns = __sync_lock_test_and_set(&wait->counted_ns, 0);
	count = count_find(key, hold->epoch);
	if (count && ns > count->last)
		count->last = ns;
}

/* A release that is being counted. */
struct release {
	struct epoch_hold hold;
	struct lock_queue *queue;
	__u64 address;
	__u64 holder; /* from waker_capture() */
	/* If known: how long this holder had the lock, and how long it was free before that. */
	__u64 held_ns, vacant_ns;
	__u32 process;
	__u32 waiters;	/* of this lock, that have been found */
	__u32 first;	/* the thread that is next to have the lock */
	bool is_waking; /* whether the release is waking that thread now */
};

/*
 * Where each thread sleeps on a futex of its own, as in a JVM, a lock has no list of waiters. But
 * the queue still shows: a thread is woken, and before it sleeps again it wakes one that has waited
 * as long. That part of the second wait is the doing of whoever kept the first thread waiting.
 *
 * Only names tell whether a wait is of this kind. So that part is counted both ways, and naming
 * keeps one. Returns its length.
 */
static __always_inline __u64 lock_count_handover(struct release *release, struct wait *wait,
						 struct count_key *key, __u64 ns)
{
	const struct wait *own = wait_of(current_task());
	struct epoch_hold *hold = &release->hold;
	__u64 start = hold->time - ns, earlier;

	wait->blocker = (struct blocker){ release->holder, hold->time, hold->epoch };
	if (!own || !own->blocker.id || !waker_is_kept(hold, own->blocker.epoch) ||
	    own->blocker.until <= start || own->blocker.until > hold->time ||
	    own->process != release->process || !release->holder || key->kind != COUNT_SAMPLES ||
	    LOCK_OF(key_link(&own->key)) == LOCK_OF(release->address))
		return 0;
	earlier = own->blocker.until - start;
	if (earlier > ns / 2)
		wait->blocker = own->blocker;
	key_join(key, own->blocker.id);
	key->join = JOIN_IF_PARKED;
	count_add(hold, key, 0, earlier);
	key_join(key, release->holder);
	key->join = JOIN_UNLESS_PARKED;
	lock_count(hold, wait, key, earlier, false);
	return earlier;
}

/*
 * On a busy machine a lock can be free for long, while the thread that was woken to take it waits
 * for a CPU. That thread is not to blame. The others are in the queue because of the holder that
 * has kept them waiting longest, so that part of their time goes there. Returns its length.
 *
 * `is_own` means that the waiter is the thread that is now releasing.
 */
static __always_inline __u64 lock_count_vacancy(struct release *release, struct wait *wait,
						struct count_key *key, __u64 ns, bool is_own)
{
	const struct longest_holder *longest = &wait->longest_holder;
	__u64 held = is_own ? 0 : release->held_ns, vacant = ns > held ? ns - held : 0;

	if (vacant > release->vacant_ns)
		vacant = release->vacant_ns;
	if (!vacant || !longest->microseconds || !waker_is_kept(&release->hold, longest->epoch))
		return 0;
	key_join(key, longest->id);
	lock_count(&release->hold, wait, key, vacant, is_own && vacant == ns);
	return vacant;
}

static __always_inline void lock_note_holder(struct release *release, struct wait *wait, __u64 ns)
{
	struct longest_holder *longest = &wait->longest_holder;

	if (release->holder &&
	    (ns / 1000 > longest->microseconds || !waker_is_kept(&release->hold, longest->epoch)))
		*longest =
			(struct longest_holder){ release->holder, ns / 1000, release->hold.epoch };
}

static __always_inline void lock_charge(struct release *release, __u32 tid, bool is_first)
{
	struct wait *wait = bpf_map_lookup_elem(&waits, &tid);
	bool stays_asleep, is_own = tid == (__u32)bpf_get_current_pid_tgid();
	struct count_key key;
	__u64 ns;

	if (!wait || wait->process != release->process ||
	    LOCK_OF(key_link(&wait->key)) != LOCK_OF(release->address))
		return;
	release->waiters++;
	stays_asleep = !(is_first && release->is_waking) && FRESH(wait->since);
	key = wait->key;
	ns = __sync_lock_test_and_set(&wait->owed_ns, 0) +
	     lock_take_sleep(wait, release->hold.time, stays_asleep);
	if (!ns)
		return;
	ns -= lock_count_vacancy(release, wait, &key, ns, is_own);
	if (is_own) {
		/* It got the lock from a holder that was not seen, and must not blame itself. */
		atomic_add(&wait->owed_ns, ns);
		return;
	}
	lock_note_holder(release, wait, ns);
	key = wait->key;
	if (is_first)
		ns -= lock_count_handover(release, wait, &key, ns);
	key_join(&key, release->holder);
	lock_count(&release->hold, wait, &key, ns, !stays_asleep);
}

static __noinline void lock_charge_first(struct release *release)
{
	lock_charge(release, release->first, true);
}

static long lock_charge_slot(__u32 slot, struct release *release)
{
	__u32 tid = *queue_slot(release->queue, slot);

	if (tid && tid != release->first)
		lock_charge(release, tid, false);
	return 0;
}

/* Works out `held_ns` and `vacant_ns`. Only a condition shows when it is taken. */
static __always_inline void lock_time_holder(struct release *release)
{
	struct lock_queue *queue = release->queue;
	__u64 taken = condition_taken_at(queue, release->address), freed = queue->signalled_at;

	if (freed && taken > freed) {
		release->held_ns = release->hold.time - taken;
		release->vacant_ns = taken - freed;
	}
	if (queue->condition == LOCK_OF(release->address))
		queue->signalled_at = release->hold.time;
}

/* The current task releases the lock at `address` in `process`. */
static __always_inline void lock_release(void *ctx, __u32 process, __u64 address, __u32 first,
					 bool is_waking)
{
	struct lock_queue *queue = queue_of(process, address);
	struct release release = {
		.address = address, .process = process, .first = first, .is_waking = is_waking
	};

	if (!queue || !hold_begin(&release.hold))
		return;
	release.queue = queue;
	queue->releasing = LOCK_OF(address);
	lock_time_holder(&release);
	if (queue->owed_lock == LOCK_OF(address))
		queue->owed_count = 0;
	release.holder = waker_capture(ctx, &release.hold, LOCK_OF(address));
	lock_charge_first(&release);
	if (!queue_is_paused(queue, address, release.hold.time)) {
		bpf_loop(queue->length, lock_charge_slot, &release, 0);
		queue_pause(queue, address, release.hold.time, release.waiters);
	}
	queue->releasing = 0;
	hold_end(&release.hold);
}
