/*
 * --locks. A thread that sleeps on a futex is followed as under --off-cpu, with two differences.
 *
 * A release wakes one waiter, but all of them were kept waiting by that holder. If each wait went
 * to its own waker, a queue of quick threads would take the blame for one slow one. So each lock
 * has a list of waiters, and a release counts the time of all of them since the previous release.
 *
 * Some locks sleep with a timeout and try again. Time that ended without a release is therefore
 * kept as `owed_ns`, and goes to the next release, unless the thread first sleeps somewhere else
 * or makes that release itself.
 */
#pragma once

#include "lock_release.h"

/* The thread has done with its last lock. What it is still owed, no release will claim. */
__noinline int lock_leave(__u32 tid)
{
	struct wait *wait = bpf_map_lookup_elem(&waits, &tid);
	struct lock_queue *queue;
	struct count_key key;
	struct epoch_hold hold;
	__u64 ns;

	if (!wait)
		return 0;
	wait->is_returning = false;
	wait->longest_holder.microseconds = 0;
	queue = queue_of(wait->process, key_link(&wait->key));
	if (queue)
		queue_remove(queue, tid);
	if (!FRESH(wait->owed_ns) || !hold_begin(&hold))
		return 0;
	key = wait->key;
	key.join = wait->ending;
	ns = __sync_lock_test_and_set(&wait->owed_ns, 0);
	if (ns)
		lock_count(&hold, wait, &key, ns, true);
	hold_end(&hold);
	return 0;
}

static __always_inline void lock_enqueue(struct task_struct *task, __u64 address,
					 bool is_runtimes_own)
{
	struct lock_queue *queue = queue_of(task->tgid, address);
	struct wait *wait = wait_of(task);
	__u32 tid = task->pid;

	if (!queue || !wait)
		return;
	wait->process = task->tgid;
	wait->is_runtimes_own = is_runtimes_own;
	wait->blocker.id = 0;
	wait->is_returning = false;
	if (wait->owed_ns && (__s64)FRESH(queue->owed_count) > 0)
		atomic_add(&queue->owed_count, -1);
	queue_add(queue, tid);
}

static __always_inline void lock_wait_begin(void *ctx, struct task_struct *task, __u64 address)
{
	struct scratch *scratch;
	struct epoch_hold hold;

	if (!hold_begin(&hold))
		return;
	scratch = scratch_take();
	if (scratch) {
		capture(ctx, scratch, &hold, IN_KERNEL);
		scratch->record.key.phase = PHASE_BLOCKED;
		key_set_link(&scratch->record.key, address);
		if (!count_captured(scratch->slot, 0, 0))
			key_drop_stacks(&scratch->record.key, COUNT_LOST_STACK);
		wait_begin(scratch, task, PHASE_BLOCKED, true, BPF_ANY);
		lock_enqueue(task, address, lock_is_runtimes_own(scratch, address));
		scratch_return(scratch);
	} else {
		count_lost(&hold, true, 1, 0);
	}
	hold_end(&hold);
}

/* The thread wakes. If its time is still there, no release has woken it. */
static __always_inline void lock_wake(struct task_struct *task, enum join ending)
{
	struct wait *wait = wait_of(task);
	struct lock_queue *queue;

	if (!wait || !FRESH(wait->since) || !control.enabled)
		return;
	/* The end of a sleep on a condition's mutex does not change why the wait was broken off. */
	if (!wait->is_returning || ending == JOIN_NOT_WOKEN)
		wait->ending = ending;
	wait->is_returning = true;
	atomic_add(&wait->owed_ns, lock_take_sleep(wait, bpf_ktime_get_ns(), false));
	queue = queue_of(wait->process, key_link(&wait->key));
	if (!queue)
		return;
	atomic_add(&queue->owed_count, 1);
	queue->owed_thread = task->pid;
	queue->owed_lock = LOCK_OF(key_link(&wait->key));
}

static __always_inline void lock_sleep(void *ctx, struct task_struct *task, __u32 state)
{
	__u64 address = futex_awaited(task, state);
	struct wait *wait = wait_of(task);

	if (wait && condition_is_relocking(task, wait, address)) {
		wait->is_returning = true;
		wait->since = bpf_ktime_get_ns();
		return;
	}
	if (wait && LOCK_OF(key_link(&wait->key)) != LOCK_OF(address))
		lock_leave(task->pid);
	if (address)
		lock_wait_begin(ctx, task, address);
}

/* The thread gets a CPU. If it still seems to be asleep, its waker was not seen. */
static __always_inline void lock_resume(struct task_struct *task)
{
	struct wait *wait = wait_of(task);

	if (!wait)
		return;
	/* It was woken as it left the CPU, so it has been waiting only for a CPU. */
	if (wait->was_woken_early && wait->since)
		wait->since = bpf_ktime_get_ns();
	wait->was_woken_early = false;
	lock_wake(task, JOIN_UNSEEN);
}

SEC("tp_btf/sched_switch")
int on_lock_switch(__u64 *args)
{
	struct task_struct *previous = (void *)args[1], *next = (void *)args[2];
	__u32 state = task_state(previous), tid = previous->pid;
	bool preempted = (__u8)args[0];

	if (state == TASK_DEAD) {
		lock_leave(tid);
		bpf_map_delete_elem(&waits, &tid);
	} else if (!preempted && (state & (TASK_INTERRUPTIBLE | TASK_WAKING)) &&
		   is_target(previous)) {
		lock_sleep(args, previous, state);
	}
	lock_resume(next);
	return 0;
}

/*
 * An interrupt's wake-up runs on top of any task, so the current one is the holder only if it is
 * itself waking this futex. Another process has the futex at an address of its own.
 */
static __always_inline bool is_releasing(const struct wait *wait)
{
	struct task_struct *task = current_task();
	struct futex_call call;

	if (!futex_call_read(task, FUTEX_WAKES, &call) || condition_is_passed_on(call.address))
		return false;
	if ((__u32)task->tgid != wait->process)
		return !(call.operation & FUTEX_PRIVATE_FLAG) &&
		       (call.address - key_link(&wait->key)) % SNAPSHOT_PAGE == 0;
	return call.address == key_link(&wait->key) ||
	       (call.operation & FUTEX_COMMAND_MASK) == FUTEX_WAKE_OP;
}

SEC("tp_btf/sched_waking")
int on_lock_waking(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct wait *wait = wait_of(task);

	if (!wait)
		return 0;
	wait->was_woken_early = !FRESH(wait->since);
	if (wait->was_woken_early)
		return 0;
	if (is_releasing(wait))
		lock_release(args, wait->process, key_link(&wait->key), task->pid, true);
	else if (BPF_CORE_READ(task, pending.signal.sig[0]) & 1 << (SIGKILL - 1))
		lock_wake(task, JOIN_NOT_WOKEN);
	else
		lock_wake(task, JOIN_TIMED_OUT);
	return 0;
}

/* A thread that releases the lock that it last waited for has done with that wait. */
static __always_inline void lock_note_own_wake(struct task_struct *task, __u64 address)
{
	struct wait *own = wait_of(task);

	if (!own)
		return;
	condition_note_wake(own, address);
	if (LOCK_OF(key_link(&own->key)) != LOCK_OF(address))
		return;
	own->longest_holder.microseconds = 0;
	if (own->owed_ns)
		lock_leave(task->pid);
}

/*
 * A release may wake nobody: a waiter that has timed out may not be asleep again yet, and a
 * condition's signal may be meant for a waiter that is awake, while others sleep on.
 */
SEC("tp_btf/sys_enter")
int on_lock_syscall(__u64 *args)
{
	struct task_struct *task = current_task();
	struct lock_queue *queue;
	struct futex_call call;

	if ((args[1] != SYS_FUTEX && args[1] != SYS_FUTEX_32 && args[1] != SYS_FUTEX_TIME64_32) ||
	    !futex_call_read(task, FUTEX_WAKES, &call) || condition_is_passed_on(call.address))
		return 0;
	queue = queue_of(task->tgid, call.address);
	if (queue && (queue->condition == LOCK_OF(call.address) ||
		      (queue->owed_count && queue->owed_lock == LOCK_OF(call.address))))
		lock_release(args, task->tgid, call.address, queue->owed_thread, false);
	lock_note_own_wake(task, call.address);
	return 0;
}

SEC("iter.s/task")
int on_existing_locker(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct wait *wait;
	__u64 address;

	if (!task || !is_target(task) || wait_of(task))
		return 0;
	address = futex_awaited(task, task_state(task));
	if (!address)
		return 0;
	follow_existing_task(ctx, task, address);
	wait = wait_of(task);
	if (wait && wait->phase != PHASE_BLOCKED)
		wait->since = 0;
	lock_enqueue(task, address, false);
	return 0;
}
