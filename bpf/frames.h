/* A stack as it is gathered, leaf first, and its hash. */
#pragma once

#include "maps.h"

struct frames {
	__u64 hash;
	__u64 depth;
	__u64 words[MAX_USER_FRAMES];
};

static __always_inline void frames_clear(struct frames *frames)
{
	frames->hash = config.hash_seed;
	frames->depth = 0;
}

static __always_inline __u64 frames_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9fb21c651e98df25ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

/* False if there is no room. */
static __always_inline bool frames_push(struct frames *frames, __u64 word)
{
	__u64 depth = frames->depth;

	OPAQUE(depth);
	if (depth >= MAX_USER_FRAMES)
		return false;
	frames->words[depth] = word;
	frames->depth = depth + 1;
	frames->hash = frames_mix(frames->hash, word);
	return true;
}

static __always_inline void frames_identify(const struct frames *frames, struct stack_id *id,
					    enum stack_store store)
{
	id->id = frames->depth ? frames->hash : 0;
	id->depth = frames->depth;
	id->store = frames->depth ? store : STACK_NONE;
}
