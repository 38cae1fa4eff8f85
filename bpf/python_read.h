/* The maps of the Python walk, and how it reads objects whose layout is known only at run time. */
#pragma once

#include "scratch.h"

SHARED_ARRAY(struct python_directory, 1) python_directory SEC(".maps");
SHARED_ARRAY(struct python_memory, 1) python_memory SEC(".maps");

/* What a bpf_loop() callback gets. All that changes is in the scratch, so it is verified once. */
struct python_walk {
	struct scratch *scratch;
	struct task_struct *remote;
};

/*
 * Makes two bpf_loop() callbacks of a step. A program that cannot sleep is refused if it holds
 * the code that reads another task's memory, even where that is dead.
 */
#define PYTHON_CALLBACKS(step)                                                    \
	static long step##_current(__u32 index, const struct python_walk *walk)   \
	{                                                                         \
		return step(index, &(struct python_walk){ walk->scratch, NULL }); \
	}                                                                         \
	static long step##_remote(__u32 index, const struct python_walk *walk)    \
	{                                                                         \
		return step(index, walk);                                         \
	}

#define python_loop(count, step, walk)                                \
	({                                                            \
		struct python_walk context = *(walk);                 \
		if (context.remote)                                   \
			bpf_loop(count, step##_remote, &context, 0);  \
		else                                                  \
			bpf_loop(count, step##_current, &context, 0); \
	})

/* `count` is a power of two. A mask bounds a value for the verifier without a branch to explore. */
static __always_inline __u64 python_index(__u64 value, __u64 count)
{
	OPAQUE(value);
	return value & (count - 1);
}

/* The same for a size from 1 to `capacity`. */
static __always_inline __u64 python_size(__u64 size, __u64 capacity)
{
	size = python_index(size - 1, capacity);
	OPAQUE(size);
	return size + 1;
}

/* 0 if it cannot be read. */
static __always_inline __u64 python_read_word(const struct python_walk *walk, __u64 address)
{
	__u64 word = 0;

	user_read(walk->remote, &word, sizeof(word), address);
	return word;
}

/* A read costs much the same whatever its size, so an object's fields are fetched together. */
static __always_inline bool python_read_object(const struct python_walk *walk, __u64 address,
					       __u32 extent)
{
	return user_read(walk->remote, walk->scratch->python.object,
			 python_size(extent, PYTHON_OBJECT_SIZE), address);
}

#define PYTHON_FIELD(type, bytes, offset) \
	(*(const type *)((const __u8 *)(bytes) + python_index(offset, PYTHON_OBJECT_SIZE)))
