/*
 * Counting a wait together with the stack that ended it. See `enum join` for the keys.
 *
 * Only a target's user stack is taken. Any other waker gives its name and kernel stack.
 */
#pragma once

#include "waits.h"

static __always_inline __u64 key_digest(const struct count_key *key)
{
	const __u64 *words = (const __u64 *)key;
	__u64 hash = config.hash_seed;

	for (__u32 i = 0; i < sizeof(*key) / sizeof(*words); i++)
		hash = hash_mix(hash, words[i]);
	return LOCK_OF(hash & KEY_LINK_MASK) ?: LOCK_OF(KEY_LINK_MASK);
}

/* Gives the captured key an entry. Returns the ID by which waits refer to it, or 0. */
__noinline __u64 waker_store(__u32 slot)
{
	struct scratch *scratch = array_at(&scratches, slot);
	struct sample_count *count;
	__u64 id;

	if (!scratch || !count_captured(slot, 0, 0))
		return 0;
	count = count_find(&scratch->record.key, scratch->record.key.epoch);
	if (!count)
		return 0;
	id = count->weight ?: key_digest(&scratch->record.key);
	count->weight = id;
	return id;
}

/*
 * Takes the current task as a waker, and returns its ID or 0. `lock` is what it releases, or 0.
 * A lock's holder always has the same kernel stack, so a target's is left out.
 */
static __always_inline __u64 waker_capture(void *ctx, const struct epoch_hold *hold, __u64 lock)
{
	bool is_inside = is_target(current_task());
	struct scratch *scratch = scratch_take();
	struct count_key *key;
	__u64 id;

	if (!scratch)
		return 0;
	key = &scratch->record.key;
	if (is_inside)
		capture(ctx, scratch, hold, IN_USER_CODE);
	else
		capture_identity(scratch, current_task(), hold);
	/* Even under --user-only, since only this tells an interrupt from the task that it hit. */
	if (!lock || !is_inside)
		stack_from_helper(ctx, scratch, LIST_KERNEL, &key->kernel);
	key->join = JOIN_WAKER;
	key_set_link(key, lock);
	id = waker_store(scratch->slot);
	scratch_return(scratch);
	return id;
}

/* Whether a waker that was taken in `epoch` can still be referred to. */
static __always_inline bool waker_is_kept(const struct epoch_hold *hold, __u32 epoch)
{
	/* User space keeps one for one more epoch. */
	return hold->epoch - epoch <= 1;
}

/* `waker` is 0 if there was no room for it. */
static __always_inline void key_join(struct count_key *key, __u64 waker)
{
	if (!waker)
		return;
	key->join = JOIN_WOKEN;
	key_set_link(key, waker | FUTEX_WITHIN_LOCK(key->tag));
}
