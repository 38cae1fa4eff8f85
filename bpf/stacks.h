/*
 * The two stack maps. What the kernel walks for us goes into a stack trace map, which is quick
 * but has one stack per bucket. A stack that collides there, or that we walked ourselves, goes
 * into a hash map of chunks, keyed by a 64-bit hash of its frames.
 */
#pragma once

#include "scratch.h"

static __always_inline void note_use(volatile __u64 *used, __u64 amount, __u32 high, __u32 epoch)
{
	__u32 type = RECORD_DRAIN;

	atomic_add(used, amount);
	if (*used >= high && !control.used[epoch & 1].drain_asked)
		control.used[epoch & 1].drain_asked =
			!bpf_ringbuf_output(&ring, &type, sizeof(type), BPF_RB_FORCE_WAKEUP);
}

struct chunk_run {
	const struct word_list *frames;
	void *chunks;
	long error;
};

/* Chunk 0 goes in last, so where it is present the others are too. */
static __always_inline long chunk_store(__u32 done, struct chunk_run *run)
{
	const struct word_list *frames = run->frames;
	__u64 chunk = (FRESH(frames->depth) - 1) / CHUNK_FRAMES - done, key;

	OPAQUE(chunk);
	if (chunk >= MAX_USER_FRAMES / CHUNK_FRAMES)
		return 1;
	key = frames->hash + chunk * CHUNK_KEY_STEP;
	run->error = (int)bpf_map_update_elem(run->chunks, &key,
					      &frames->words[chunk * CHUNK_FRAMES], BPF_NOEXIST);
	if (run->error == -EEXIST)
		run->error = 0;
	return run->error != 0;
}

/* Returns 0 or an error. */
__noinline int stack_store(__u32 slot, __u32 list)
{
	struct scratch *scratch = array_at(&scratches, slot);
	struct chunk_run run = { 0 };
	__u64 index = list, key, count;
	__u32 epoch;

	OPAQUE(index);
	if (!scratch || index >= LIST_COUNT)
		return -EFAULT;
	run.frames = &scratch->walker.lists[index];
	epoch = scratch->record.key.epoch;
	run.chunks = MAP_OF_EPOCH(chunks, epoch);
	OPAQUE(run.chunks);
	key = run.frames->hash;
	if (bpf_map_lookup_elem(run.chunks, &key))
		return 0;
	count = (run.frames->depth + CHUNK_FRAMES - 1) / CHUNK_FRAMES;
	note_use(&control.used[epoch & 1].chunks, count, config.chunks_high, epoch);
	repeat_up_to(MAX_USER_FRAMES / CHUNK_FRAMES, chunk_store, &run);
	return (int)run.error;
}

static __always_inline long trace_hash_frame(__u32 index, struct word_list **list)
{
	struct word_list *frames = *list;
	__u64 at = index;

	OPAQUE(at);
	frames->hash = hash_mix(frames->hash, frames->words[at % MAX_USER_FRAMES]);
	return 0;
}

/* Takes in the `size` bytes that a helper wrote to a list. */
__noinline int stack_adopt(__u32 slot, __u32 list, int size)
{
	struct scratch *scratch = array_at(&scratches, slot);
	struct word_list *frames;
	__u64 index = list;

	OPAQUE(index);
	if (!scratch || index >= LIST_COUNT)
		return 0;
	frames = &scratch->walker.lists[index];
	frames->depth = size > 0 ? (__u32)size / sizeof(__u64) : 0;
	frames->hash = ~config.hash_seed;
	/* LEGACY's plain loop is cheaper to verify at a fixed count. The helper zeroed the rest. */
	repeat_up_to(LEGACY ? MAX_TRACE_FRAMES : frames->depth, trace_hash_frame, &frames);
	return 0;
}

/* Lets the kernel walk a stack of the current task. Returns whether a user stack was cut. */
static __always_inline bool stack_from_helper(void *ctx, struct scratch *scratch, __u32 list,
					      struct stack_id *id)
{
	__u64 flags = list == LIST_USER ? BPF_F_USER_STACK : 0;
	__u32 epoch = scratch->record.key.epoch;
	struct word_list *frames = &scratch->walker.lists[list];
	int bucket, size;
	__u64 *state;
	bool cut;

	if (epoch & 1)
		bucket = (int)bpf_get_stackid(ctx, &traces_1, flags);
	else
		bucket = (int)bpf_get_stackid(ctx, &traces_0, flags);
	if (bucket == -EFAULT) /* an empty stack */
		return false;
	state = array_at(&trace_states,
			 bucket < 0 ? ~0U : bucket + (epoch & 1) * config.trace_buckets);
	if (state) {
		id->id = bucket;
		id->store = STACK_TRACE;
		/* Nothing else can walk the kernel's stack, so its depth is of no use here. */
		if (list == LIST_KERNEL)
			*state = TRACE_WHOLE;
		if (*state != TRACE_UNUSED)
			return *state == TRACE_CUT;
	}
	/* Only the frames tell how deep a stack is, so a new one is walked again. */
	size = (int)bpf_get_stack(ctx, frames->words, MAX_TRACE_FRAMES * sizeof(__u64), flags);
	cut = size >= (int)(config.trace_depth * sizeof(__u64));
	if (state) {
		*state = cut ? TRACE_CUT : TRACE_WHOLE;
	} else {
		stack_adopt(scratch->slot, list, size);
		word_list_identify(frames, id, STACK_CHUNKS_RAW);
	}
	return cut;
}
