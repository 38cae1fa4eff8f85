/*
 * Time off the CPU. A thread's stacks are captured as it is switched out, the only moment at
 * which its memory is at hand. Its entry in `waits` keeps the key until the time is known.
 *
 * For wall-clock time, a sample weighs the CPU time that its thread has used since the last one.
 * A thread's total is then exact, however few samples it gets.
 */
#pragma once

#include "capture.h"
#include "interrupt.h"

static __always_inline bool counting(enum phase phase)
{
	return config.phases & 1 << phase;
}

static __always_inline struct wait *wait_of(struct task_struct *task)
{
	__u32 tid = FIELD(task, pid);

	return bpf_map_lookup_elem(&waits, &tid);
}

static __always_inline bool block_is_counted(struct task_struct *task, __u32 state)
{
	enum block_state why = BLOCK_SLEEP;

	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		why = BLOCK_IO;
	else if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		why = BLOCK_UNINTERRUPTIBLE;
	return counting(PHASE_BLOCKED) && (config.block_states & why);
}

/* Starts a phase at the key in `scratch`. `flags` are for the map's update. */
static __always_inline void wait_begin(struct scratch *scratch, struct task_struct *task,
				       enum phase phase, bool counted, __u64 flags)
{
	struct wait *wait = flags == BPF_NOEXIST ? NULL : wait_of(task);
	bool is_new = !wait;
	__u32 tid = FIELD(task, pid);

	if (is_new) {
		wait = &scratch->wait;
		wait->unsampled_ns = 0;
	}
	wait->key = scratch->record.key;
	wait->since = scratch->record.time;
	wait->cpu_ns = FIELD(task, se.sum_exec_runtime);
	wait->phase = phase;
	wait->counted = counted;
	if (is_new && (int)bpf_map_update_elem(&waits, &tid, wait, flags) == -E2BIG)
		atomic_add(&control.unfollowed, 1);
}

static __always_inline __u32 latency_bucket(__u64 ns)
{
	__u32 shift = 0;

	for (__u32 step = 32; step; step /= 2) {
		/* All ones if, shifted by `step`, it would still have all its fraction bits. */
		__u32 fits = -(__s64)(ns >> (step + LATENCY_FRACTION_BITS)) >> 63;

		OPAQUE(fits);
		ns >>= step & fits;
		shift += step & fits;
	}
	return (shift << LATENCY_FRACTION_BITS) + ns;
}

/* Counts the phase that a thread left `ago_ns` ago, and moves it to the next. */
__noinline int wait_advance(__u32 tid, __u32 next, __u64 ago_ns)
{
	struct wait *wait = bpf_map_lookup_elem(&waits, &tid);
	struct epoch_hold hold;
	__u64 ns;

	if (!wait || !hold_begin(&hold))
		return 0;
	ns = hold.time > wait->since + ago_ns ? hold.time - wait->since - ago_ns : 0;
	wait->key.phase = wait->phase;
	if (wait->counted && ns >= config.min_block_ns) {
		count_add(&hold, &wait->key, 1, ns);
		if (config.phases == 1 << PHASE_RUNNABLE)
			count_duration(&hold, &wait->key, COUNT_LATENCY, latency_bucket(ns), ns);
	}
	wait->since += ns;
	wait->phase = next;
	wait->counted = next == PHASE_RUNNABLE && counting(PHASE_RUNNABLE);
	hold_end(&hold);
	return 0;
}

/*
 * For the running thread. A hardened kernel runs no BPF program on top of certain tasks, so a
 * thread can get its CPU unseen. The CPU time that it has used since then tells when that was.
 * Returns its entry, or NULL.
 */
static __always_inline struct wait *wait_catch_up(struct task_struct *task)
{
	struct wait *wait = wait_of(task);

	if (wait && wait->phase != PHASE_RUNNING)
		wait_advance(FIELD(task, pid), PHASE_RUNNING,
			     FIELD(task, se.sum_exec_runtime) - wait->cpu_ns);
	return wait;
}

/* The key is from its last switch, and it may have called exec or been renamed since. */
static __always_inline void wait_rename(struct wait *wait, struct task_struct *task)
{
	if (FIELD(task, pid) == FIELD(task, tgid))
		task_name(task, wait->key.comm);
	if (config.label_threads)
		task_name(task, wait->key.thread_name);
}

/* For a thread that has died, or is no longer a target. */
static __always_inline void wait_forget(struct task_struct *task)
{
	struct wait *wait = wait_of(task);
	__u32 tid = FIELD(task, pid);
	struct epoch_hold hold;

	if (!wait)
		return;
	if (counting(PHASE_RUNNING) && hold_begin(&hold)) {
		key_drop_stacks(&wait->key, COUNT_UNSAMPLED);
		wait_rename(wait, task);
		wait->key.phase = PHASE_RUNNING;
		count_add(&hold, &wait->key, 0, wait->unsampled_ns + hold.time - wait->since);
		hold_end(&hold);
	}
	bpf_map_delete_elem(&waits, &tid);
}

static __always_inline void switch_out(void *ctx, struct task_struct *task, __u32 state,
				       bool runnable)
{
	enum phase phase = runnable ? PHASE_RUNNABLE : PHASE_BLOCKED;
	bool counted = runnable ? counting(PHASE_RUNNABLE) : block_is_counted(task, state);
	struct scratch *scratch;
	struct wait *wait = wait_catch_up(task);
	struct epoch_hold hold;

	if ((!counted && !counting(PHASE_RUNNABLE)) || !hold_begin(&hold))
		return;
	if (counting(PHASE_RUNNING) && wait && wait->phase == PHASE_RUNNING)
		wait->unsampled_ns += hold.time - wait->since;
	scratch = scratch_take();
	if (scratch) {
		hold.hooks = &switch_hooks;
		capture(ctx, scratch, &hold, IN_KERNEL);
		scratch->record.key.phase = counting(phase) ? phase : PHASE_RUNNABLE;
		if (!count_captured(scratch->slot, 0, 0))
			key_drop_stacks(&scratch->record.key, COUNT_LOST_STACK);
		wait_begin(scratch, task, phase, counted, BPF_ANY);
		scratch_return(scratch);
	} else {
		count_lost(&hold, true, 1, 0);
	}
	hold_end(&hold);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *args)
{
	struct task_struct *previous = (void *)args[1], *next = (void *)args[2];
	__u32 state = task_state(previous);
	bool preempted = (__u8)args[0];
	struct wait *wait;

	if (state == TASK_DEAD)
		wait_catch_up(previous);
	if (state != TASK_DEAD && is_target(previous))
		switch_out(args, previous, state, preempted || state == TASK_RUNNING);
	else if (state == TASK_DEAD || counting(PHASE_RUNNING))
		wait_forget(previous);
	wait = wait_of(next);
	if (wait && wait->phase != PHASE_RUNNING)
		wait_advance(next->pid, PHASE_RUNNING, 0);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct wait *wait = wait_of(task);

	if (wait && wait->phase == PHASE_BLOCKED)
		wait_advance(task->pid, PHASE_RUNNABLE, 0);
	return 0;
}

/* Starts to follow a thread that has no stack to show yet. */
static __always_inline void wait_adopt(struct task_struct *task, enum phase phase)
{
	struct scratch *scratch;
	struct epoch_hold hold;

	if (!is_target(task) || !hold_begin(&hold))
		return;
	scratch = scratch_take();
	if (scratch) {
		capture_identity(scratch, task, &hold);
		wait_begin(scratch, task, phase, phase == PHASE_RUNNABLE, BPF_NOEXIST);
		scratch_return(scratch);
	}
	hold_end(&hold);
}

SEC("tp_btf/sched_wakeup_new")
int on_new_task(__u64 *args)
{
	wait_adopt((void *)args[0], PHASE_RUNNABLE);
	return 0;
}

/* A command becomes a target here, while it runs. */
SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	__u32 old_tid = args[1];

	if (old_tid != (__u32)task->pid)
		bpf_map_delete_elem(&waits, &old_tid);
	wait_adopt(task, PHASE_RUNNING);
	return 0;
}

SEC("perf_event")
int on_wall_tick(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = current_task();
	__u64 weight = control.sample_ns;
	struct wait *wait;
	struct epoch_hold hold;

	if (!is_target(task))
		return 0;
	wait = wait_catch_up(task);
	if (!hold_begin(&hold))
		return 0;
	if (wait) {
		weight = wait->unsampled_ns + hold.time - wait->since;
		wait->unsampled_ns = 0;
		wait->since = hold.time;
	}
	count_sample(ctx, &hold, place_of(&ctx->regs), counter_tag(ctx), weight);
	hold_end(&hold);
	return 0;
}

static __always_inline void capture_sleeper(struct scratch *scratch, struct task_struct *task)
{
	struct count_key *key = &scratch->record.key;
	struct word_list *kernel = &scratch->walker.lists[LIST_KERNEL];

	if (config.kernel_stack) {
		stack_adopt(scratch->slot, LIST_KERNEL,
			    (int)bpf_get_task_stack(task, kernel->words,
						    MAX_TRACE_FRAMES * sizeof(__u64), 0));
		word_list_identify(kernel, &key->kernel, STACK_CHUNKS_RAW);
	}
	if (!capture_registers(scratch, task))
		return;
#if LEGACY
	/* These kernels cannot read another task's memory, which leaves the leaf. */
	key->leaf = scratch->walker.walk.registers.pc;
	key->outcome = UNWIND_UNREADABLE;
#else
	if (config.runtimes & SIDE_STACK_RUNTIMES)
		side_stack_capture(scratch, task, task);
	defer(scratch, task, task);
#endif
}

/* For a task that will not be switched out because it already is. `lock` is 0 but under --locks. */
static __always_inline int follow_existing_task(struct bpf_iter__task *ctx,
						struct task_struct *task, __u64 lock)
{
	struct scratch *scratch;
	struct wait *wait;
	struct epoch_hold hold;
	__u32 state;

	if (!task || task->exit_state || !is_target(task) || wait_of(task) || !hold_begin(&hold))
		return 0;
	state = task_state(task);
	scratch = scratch_take();
	if (scratch) {
		enum phase phase = PHASE_BLOCKED;

		if (state == TASK_RUNNING)
			phase = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? PHASE_RUNNING
									    : PHASE_RUNNABLE;
		capture_identity(scratch, task, &hold);
		if (lock) {
			key_set_link(&scratch->record.key, lock);
			scratch->record.key.phase = PHASE_BLOCKED;
		}
		if (phase != PHASE_RUNNING)
			capture_sleeper(scratch, task);
		if (!count_captured(scratch->slot, 0, 0))
			key_drop_stacks(&scratch->record.key, COUNT_LOST_STACK);
		wait_begin(scratch, task, phase,
			   phase == PHASE_BLOCKED ? block_is_counted(task, state)
						  : phase == PHASE_RUNNABLE && counting(phase),
			   BPF_NOEXIST);
		scratch_return(scratch);
	}
	/* If it got a CPU meanwhile, the switch may have come too early to see its entry. */
	wait = wait_of(task);
	if (wait && wait->since == hold.time && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)) {
		wait->phase = PHASE_RUNNING;
		wait->counted = false;
	}
	/* If it died meanwhile, no switch may be left to end its wait. */
	if (BPF_CORE_READ(task, exit_state)) {
		__u32 tid = task->pid;

		bpf_map_delete_elem(&waits, &tid);
	}
	hold_end(&hold);
	/* Output lets the reader stop every so often, to empty the ring. */
	bpf_seq_write(ctx->meta->seq, &state, 1);
	return 0;
}

/* Run once over all tasks. */
#if LEGACY
SEC("iter/task")
#else
SEC("iter.s/task")
#endif
int on_existing_task(struct bpf_iter__task *ctx)
{
	return follow_existing_task(ctx, ctx->task, 0);
}
