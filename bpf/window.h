/*
 * Reading user memory by the block. A read costs much the same whatever its size, and one block of
 * a stack holds several frames. The thread stands still, so a block stays true for a whole walk.
 */
#pragma once

#include "task.h"

#define WINDOW_SIZE 1024
#define WINDOW_LARGEST_READ 256
#define WINDOW_EMPTY 1

struct window {
	__u64 block; /* the address of the bytes, or WINDOW_EMPTY */
	/* The verifier allows for a word at the end of the largest read from the last offset. */
	__u8 bytes[WINDOW_SIZE + WINDOW_LARGEST_READ + sizeof(__u64)];
};

static __always_inline void window_clear(struct window *window)
{
	window->block = WINDOW_EMPTY;
}

/* Reads these bytes and no others. */
static __always_inline const void *
window_read_alone(struct window *window, struct task_struct *remote, __u64 address, __u64 size)
{
	window_clear(window);
	return user_read(remote, window->bytes, size, address) ? window->bytes : NULL;
}

/* The bytes at `address`, until the next read, or NULL. `remote` is as user_read() takes it. */
static __always_inline const void *window_read(struct window *window, struct task_struct *remote,
					       __u64 address, __u64 size)
{
	__u64 offset = address % WINDOW_SIZE;

	if (offset + size > WINDOW_SIZE)
		return window_read_alone(window, remote, address, size);
	if (window->block != address - offset) {
		if (!window_read_alone(window, remote, address - offset, WINDOW_SIZE))
			return NULL;
		window->block = address - offset;
	}
	return window->bytes + offset;
}
