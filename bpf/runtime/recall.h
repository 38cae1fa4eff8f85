/*
 * Remembers functions' IDs from one sample to the next, which saves reading and hashing their
 * names.
 *
 * It suits a runtime that gives each function a number which it never reuses. The key must include
 * that number: addresses alone will not do, since they pass to other functions.
 */
#pragma once

#include "runtime/support.h"

/* Starts a key, so that it is this process's alone. */
WALK_INLINE __u64 recall_key(const struct runtime_call *call, __u64 number)
{
	const struct runtime_scratch *runtime = &call->walker->runtime;

	return hash_mix(hash_mix(runtime_config(call)->hash_seed,
				 (__u64)runtime->pid << 32 | runtime->process.serial),
			number);
}

/* 0 if the key is not known, or user space must be sent the function's names again. */
RUNTIME_SHARED(recall_id, (key), __u64 key)
{
	struct runtime_memory *memory = runtime_shared(call);
	const struct runtime_recalled *ways;
	__u64 id;

	if (!memory)
		return 0;
	ways = memory->recalled[bounded_index(key >> 32, RUNTIME_RECALLED_BUCKETS)];
	id = FRESH(ways[0].id);
	if ((ways[0].check ^ id) != key) {
		id = FRESH(ways[1].id);
		if ((ways[1].check ^ id) != key)
			return 0;
	}
	return runtime_id_is_new(call, id) ? 0 : id;
}

WALK_INLINE void recall_note(const struct runtime_call *call, __u64 key, __u64 id)
{
	struct runtime_memory *memory = runtime_shared(call);
	struct runtime_recalled *ways;

	if (!memory)
		return;
	ways = memory->recalled[bounded_index(key >> 32, RUNTIME_RECALLED_BUCKETS)];
	ways[1] = ways[0];
	ways[0] = (struct runtime_recalled){ key ^ id, id };
}
