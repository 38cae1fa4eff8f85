/*
 * bpf/walker.h for the host, where the stack is a copy and other memory is read from the process.
 */
#pragma once

#include <string.h>

#include "unwind/snapshot.h"

/* What a walk on the host reads. It is the `reader` of walk.h, and the `remote` of the rest. */
typedef const struct host_target {
	const struct stack_snapshot *stack;
	const struct process_memory *memory; /* NULL if there is only the stack */
} remote_task;

static inline bool walk_read(void *reader, __u64 address, void *to, __u32 size)
{
	return stack_snapshot_read(((remote_task *)reader)->stack, address, to, size);
}

/* As in BPF, a read that fails leaves zeros. */
static inline bool user_read(remote_task *remote, void *to, __u32 size, __u64 address)
{
	if (walk_read((void *)remote, address, to, size) ||
	    (remote->memory && process_memory_read(remote->memory, address, to, size)))
		return true;
	memset(to, 0, size);
	return false;
}

#include "walker.h"
