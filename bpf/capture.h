/* Filling a sample's key: who is running, and the IDs of its stacks. */
#pragma once

#include "counts.h"
#include "defer.h"
#include "extensions.h"
#include "filter.h"
#include "watch.h"

#if !LEGACY
#include "runtime/dispatch.h"
#endif

enum sample_place {
	IN_USER_CODE,
	IN_KERNEL,
	IN_KERNEL_ENTRY, /* where the user registers cannot be believed */
};

static __always_inline enum sample_place place_of(const struct saved_registers *interrupted)
{
	return registers_in_user_mode(interrupted) ? IN_USER_CODE : IN_KERNEL;
}

/* Starts a key that has no stacks yet. */
static __always_inline void capture_identity(struct scratch *scratch, struct task_struct *task,
					     const struct epoch_hold *hold)
{
	struct task_struct *leader = FIELD(task, group_leader);
	struct count_key *key = &scratch->record.key;

	__builtin_memset(key, 0, sizeof(*key));
	scratch->record.time = hold->time;
	scratch->record.tid = task_tid(task);
	key->epoch = hold->epoch;
	key->outcome = UNWIND_NO_USER_STACK;
	key->pid = task_pid(task);
	key->start_time = FIELD(leader, start_time);
	key->exec_id = FIELD(task, self_exec_id);
	task_name(leader, key->comm);
	if (config.label_threads) {
		key->tid = scratch->record.tid;
		task_name(task, key->thread_name);
	}
	if (config.label_cpus)
		key->cpu = task_cpu(task);
	if (config.label_cgroups)
		key->cgroup_v2 = cgroup_id_of(task, 0);
	if (config.label_hierarchy)
		key->cgroup_v1 = cgroup_id_of(task, config.label_hierarchy);
}

__noinline int capture_current_identity(__u32 slot, __u32 epoch, __u64 time)
{
	struct scratch *scratch = array_at(&scratches, slot);

	if (scratch)
		capture_identity(scratch, current_task(),
				 &(struct epoch_hold){ .epoch = epoch, .time = time });
	return 0;
}

/* Call it once the key has its identity. Returns whether there is a user stack to walk. */
static __always_inline bool capture_registers(struct scratch *scratch, struct task_struct *task)
{
	struct unwind_registers *registers = &scratch->walker.walk.registers;
	struct mm_struct *mm = task_user_memory(task);

	if (!mm)
		return false;
	if (watch_process(task, mm, &scratch->record)) {
		scratch->record.type = RECORD_PROCESS;
		if (bpf_ringbuf_output(&ring, &scratch->record, sizeof(scratch->record), 0))
			watch_announce_again(&scratch->record);
	}
	if (config.user_stack == USER_STACK_NONE)
		return false;
	bpf_probe_read_kernel(&scratch->saved, sizeof(scratch->saved), task_saved_registers(task));
	scratch->sp = registers_convert(&scratch->saved, registers);
	registers->start_stack = FIELD(mm, start_stack);
	scratch->wanted = 0;
	walker_clear(&scratch->walker, config.hash_seed);
	/* io_uring's and vhost's workers belong to a process, but never enter user space. */
	if (!registers->pc)
		return false;
	/* Nothing can be learnt of the mappings of a process outside our pid namespace. */
	scratch->record.key.outcome = UNWIND_UNKNOWN_CODE;
	return scratch->record.key.pid;
}

__noinline int capture_current_registers(__u32 slot)
{
	struct scratch *scratch = array_at(&scratches, slot);

	return scratch && capture_registers(scratch, current_task());
}

/*
 * In code without frame pointers the register holds anything at all, and the kernel's walk would
 * follow it to a page fault, or to a word that passes for a caller. It is believed if it points up
 * this stack, or at a frame record that points up another.
 */
static __always_inline bool frame_pointer_is_plausible(struct scratch *scratch)
{
	const struct unwind_registers *registers = &scratch->walker.walk.registers;
	__u64 fp = registers->general[WALK_ARM64 ? UNWIND_ARM64_FP : UNWIND_X86_64_FP], next = 0;

	if (registers->word_size != sizeof(fp) ||
	    fp - scratch->sp < stack_top(scratch, current_task()) - scratch->sp)
		return true;
	return fp % sizeof(fp) == 0 && fp - LOWEST_ADDRESS < HIGHEST_ADDRESS &&
	       user_read(NULL, &next, sizeof(next), fp) && next - fp - 1 < PLAUSIBLE_STACK;
}

static __noinline void capture_chain(void *ctx, struct scratch *scratch)
{
	bool may_read = !LEGACY && config.user_stack == USER_STACK_FRAME_POINTER;
	struct count_key *key = &scratch->record.key;

	key->outcome = UNWIND_CHAIN_END;
	if (may_read && !frame_pointer_is_plausible(scratch)) {
		key->leaf = scratch->walker.walk.registers.pc;
		return;
	}
	if (!stack_from_helper(ctx, scratch, LIST_USER, &key->user))
		return;
	key->outcome = UNWIND_MAX_DEPTH;
#if !LEGACY
	if (may_read)
		frame_pointer_walk(scratch->slot);
#endif
}

static __always_inline void capture_user_stack(void *ctx, const struct epoch_hold *hold,
					       struct scratch *scratch)
{
#if !LEGACY
	if (config.runtimes & SIDE_STACK_RUNTIMES)
		side_stack_capture_current(scratch->slot);
	extensions_run(ctx, hold->hooks, scratch);
#endif
	if (config.user_stack < USER_STACK_COPY) {
		capture_chain(ctx, scratch);
		return;
	}
#if !LEGACY && HAVE_UNWIND_TABLES
	if (FRESH(scratch->walk_result) == WALK_DONE ||
	    (config.user_stack == USER_STACK_TABLES &&
	     !(config.lacks_table_walk && hold->is_event) &&
	     scratch->walk_result == WALK_NOT_TRIED && tables_walk(scratch->slot)))
		return;
#endif
#pragma nounroll
	for (int tries = 0; tries < RING_TRIES; tries++) {
		defer_current(scratch->slot);
		if (scratch->record.key.outcome != UNWIND_RING_BUSY)
			break;
	}
}

/* Fills the key for the current task. */
static __always_inline void capture(void *ctx, struct scratch *scratch,
				    const struct epoch_hold *hold, enum sample_place place)
{
	/* The verifier forgets what a map holds, so the paths that chose the place become one. */
	scratch->place = place;
	capture_current_identity(scratch->slot, hold->epoch, hold->time);
	if (config.kernel_stack && FRESH(scratch->place) != IN_USER_CODE)
		stack_from_helper(ctx, scratch, LIST_KERNEL, &scratch->record.key.kernel);
	if (!capture_current_registers(scratch->slot) || config.user_stack == USER_STACK_NONE)
		return;
	if (FRESH(scratch->place) == IN_KERNEL_ENTRY)
		scratch->record.key.outcome = UNWIND_UNSAVED_REGISTERS;
	else
		capture_user_stack(ctx, hold, scratch);
}

/* Counts one sample of the current task. */
static __always_inline void count_sample(void *ctx, struct epoch_hold *hold,
					 enum sample_place place, __u32 tag, __u64 weight)
{
	struct scratch *scratch = scratch_take();

	if (!scratch) {
		count_lost(hold, true, 1, weight);
		return;
	}
	hold->hooks = &event_hooks;
	hold->is_event = true;
	capture(ctx, scratch, hold, place);
	scratch->record.key.tag = tag;
	if (count_captured(scratch->slot, 1, weight)) {
		atomic_add(&hold->tally->taken, 1);
	} else {
		/* The key must not get an entry by a second try: its stacks may be missing. */
		key_drop_stacks(&scratch->record.key, COUNT_LOST_STACK);
		count_add(hold, &scratch->record.key, 1, weight);
	}
	scratch_return(scratch);
}
