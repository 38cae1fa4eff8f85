/*
 * The working memory for one sample's stacks, in BPF and on the host.
 *
 * The includer first defines what walk.h and block_cache.h ask for.
 */
#pragma once

#include "block_cache.h"
#include "runtime.h"
#include "walk.h"
#include "words.h"

enum {
	LIST_KERNEL,
	LIST_USER,
	LIST_SIDE,
	LIST_COUNT
};

/* A per-CPU map's value may have 32 KB, and the lists take most of that. */
#define RUNTIME_STATE_SIZE 4096

/* What a runtime's walker is given, and where it keeps what it is working on. */
struct runtime_scratch {
	struct runtime_process process;
	__u32 pid;
	__u32 tid;	       /* for a step */
	__u64 is_main_thread;  /* for a side stack */
	__u64 thread_pointer;  /* the same: where the thread's own storage is */
	__u64 tid_pointer;     /* the same: where its libc keeps the thread's ID */
	__u64 hint;	       /* the same: what its last walk left here, or another thread's did */
	__u64 code_is_in_file; /* for a step: the frame's code is a file's, and not generated */
	__u64 pending;	       /* the side stack's newest word, which is not in its list yet */
	__u64 state[RUNTIME_STATE_SIZE / 8]; /* a struct of the runtime's own; never cleared */
};

struct walker {
	struct walk walk;
	__u32 outcome; /* UNWIND_CONTINUE until the walk has ended */
	__u32 frame_count;
	__u64 leaf;	/* the stack's first word; the others are in LIST_USER */
	__u64 frame[2]; /* the current frame's words, which a runtime's step may replace */
	struct block_cache cache;
	struct runtime_scratch runtime;
	struct word_list lists[LIST_COUNT];
};

WALK_INLINE void walker_clear(struct walker *walker, __u64 hash_seed)
{
	walker->leaf = 0;
	walker->frame_count = 0;
	word_list_clear(&walker->lists[LIST_USER], hash_seed);
}
