/*
 * Programs that src/sampler/extensions.c adds during a run, so that its start need not wait for
 * their verification. A tail call from a function comes back to that function's caller, so a
 * sampling program can call one in the middle of its work.
 */
#pragma once

#include "tables.h"

/* A table holds programs of one type, and for one tracepoint. The key is an enum extension. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, EXTENSION_COUNT);
	__type(key, __u32);
	__type(value, __u32);
} event_hooks SEC(".maps"), switch_hooks SEC(".maps");

#if !LEGACY

/* Two, since a constant key makes the call a direct jump. Old kernels insist on the `int`. */
static __noinline int call_side_stack_extension(void *ctx, void *hooks)
{
	return (int)bpf_tail_call(ctx, hooks, EXTENSION_SIDE_STACK);
}

static __noinline int call_table_walk_extension(void *ctx, void *hooks)
{
	return (int)bpf_tail_call(ctx, hooks, EXTENSION_TABLE_WALK);
}

/* Runs the extensions that there are. Afterwards the scratch's `walk_result` is set. */
static __always_inline void extensions_run(void *ctx, void *hooks, struct scratch *scratch)
{
	scratch->walk_result = WALK_NOT_TRIED;
	if (!hooks || !config.hooks)
		return;
	scratch->caller = (__u64)ctx;
	if (config.hooks & 1 << EXTENSION_SIDE_STACK)
		call_side_stack_extension(ctx, hooks);
	if (config.hooks & 1 << EXTENSION_TABLE_WALK)
		call_table_walk_extension(ctx, hooks);
	scratch->caller = 0;
}

/* An extension is given nothing but the context, and finds its caller's scratch by that. */
static __always_inline struct scratch *scratch_of_caller(void *ctx)
{
	NO_UNROLL
	for (__u32 slot = 0; slot < MAX_SCRATCH_SLOTS && slot < config.scratch_slots; slot++) {
		struct scratch *scratch = array_at(&scratches, slot);

		if (scratch && scratch->caller == (__u64)ctx)
			return scratch;
	}
	return NULL;
}

/* User space gives these two the type of their caller. */
SEC("perf_event")
int late_side_stack(void *ctx)
{
	struct scratch *scratch = scratch_of_caller(ctx);

	if (scratch && !scratch->record.key.side.depth)
		side_stack_capture_current(scratch->slot);
	return 0;
}

SEC("perf_event")
int late_table_walk(void *ctx)
{
	struct scratch *scratch = scratch_of_caller(ctx);

	if (scratch)
		scratch->walk_result = tables_walk(scratch->slot) ? WALK_DONE : WALK_FAILED;
	return 0;
}

#endif
