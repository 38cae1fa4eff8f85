/*
 * Tells user space which processes to probe, and notes when their programs end. A probe that is
 * tied to a process must be set from user space, so a new process runs a moment without any.
 */
#pragma once

#include "filter.h"
#include "heap_maps.h"

/* An enum heap_program_state for each program that has been announced. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 14);
	__type(key, __u64);
	__type(value, __u32);
} heap_programs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, HEAP_NEWS_BYTES);
} heap_news SEC(".maps");

static __always_inline bool news_send(struct task_struct *task, enum heap_news_kind kind)
{
	struct heap_news news = { kind, task_pid(task) };

	return !bpf_ringbuf_output(&heap_news, &news, sizeof(news), 0);
}

static __always_inline __u32 *program_state(__u64 program)
{
	return bpf_map_lookup_elem(&heap_programs, &program);
}

/* If there is no room for the news, the program's next system call tries again. */
static __always_inline void program_announce(struct task_struct *task)
{
	__u64 program = watch_owner(task);
	__u32 state = HEAP_PROGRAM_RUNNING;

	if (news_send(task, HEAP_NEWS_CODE))
		bpf_map_update_elem(&heap_programs, &program, &state, BPF_NOEXIST);
	else
		bpf_map_delete_elem(&heap_programs, &program);
}

/* Run once over all tasks, for those that make no system call. */
SEC("iter/task")
int on_heap_task(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	char progress = 0;

	if (!task || task->exit_state || !task_user_memory(task) || !is_target(task) ||
	    program_state(watch_owner(task)))
		return 0;
	program_announce(task);
	/* Output lets the reader stop every so often, to empty the ring. */
	bpf_seq_write(ctx->meta->seq, &progress, 1);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_heap_fork(__u64 *args)
{
	struct task_struct *task = current_task(), *child = (void *)args[1];

	if (BPF_CORE_READ(child, mm) != task->mm && program_state(watch_owner(task)))
		news_send(task, HEAP_NEWS_FORKED);
	return 0;
}

/* For the current task, which has just called exec, and had the ID `old_tid` before. */
static __always_inline void program_replace(__u32 old_tid)
{
	struct task_struct *task = current_task();
	/* The ID includes the count of execs, which has just risen by one. */
	__u32 *state = program_state(watch_owner(task) - 1);

	if (!state)
		return;
	*state = HEAP_PROGRAM_REPLACED;
	/* Probes end with the main thread, so if this was another they must be set anew. */
	if (!is_target(task) || old_tid != (__u32)task->pid)
		news_send(task, HEAP_NEWS_GONE);
}

/* For the current task, which is exiting. */
static __always_inline void program_lose_thread(void)
{
	struct task_struct *task = current_task();
	__u32 *state = program_state(watch_owner(task));

	if (!state)
		return;
	if (!task->signal->live.counter) {
		*state = HEAP_PROGRAM_EXITED;
		news_send(task, HEAP_NEWS_GONE);
	} else if (task->group_leader->flags & PF_EXITING) {
		/* The kernel ties a probe to one thread, which may be this one. */
		news_send(task, HEAP_NEWS_CODE);
	}
}
