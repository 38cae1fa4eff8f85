/*
 * The mapping generation. A counted sample has no time of its own, so samples from before and
 * after a library is replaced must not share a key.
 *
 * mm->exec_vm changes whenever code is mapped or unmapped. Unloading one library and loading
 * another of the same size restores it, but the load first asks for free address space, and the
 * tracepoint there sees the lower value. User space deals with what this misses (MAP_FIXED).
 */
#pragma once

#include "task.h"

/* A bit of a watch's owner that watch_owner() leaves clear. */
#define WATCH_UNANNOUNCED (1ULL << 63)

/* `start_time` is that of the task's process. */
static __always_inline __u64 watch_owner_since(struct task_struct *task, __u64 start_time)
{
	return start_time + FIELD(task, self_exec_id) + ((__u64)FIELD(task, tgid) << 40);
}

static __always_inline __u64 watch_owner(struct task_struct *task)
{
	return watch_owner_since(task, SUBFIELD(task, group_leader, start_time));
}

static __always_inline bool watch_update(struct watch *watch, __u64 code_pages)
{
	if (watch->code_pages == code_pages)
		return false;
	watch->code_pages = code_pages;
	watch->changes++;
	return true;
}

/* Sets the key's generation. Returns whether user space has yet to hear of the process. */
static __always_inline bool watch_process(struct task_struct *task, struct mm_struct *mm,
					  struct process_record *record)
{
	struct watch *watch = watch_of(record->key.pid);
	__u64 owner = watch_owner_since(task, record->key.start_time);
	__u64 code_pages = FIELD(mm, exec_vm);
	bool is_new;

	if (!watch)
		return false;
	is_new = watch->owner != owner;
	if (is_new) {
		if (watch->owner != (owner | WATCH_UNANNOUNCED))
			watch->code_pages = code_pages;
		watch->owner = owner;
	}
	watch_update(watch, code_pages);
	if (record->time < watch->exact_until)
		record->key.generation = record->time;
	else
		record->key.generation = watch->changes << 32 ^ code_pages;
	return is_new;
}

/* For when user space could not be told of the process, so that its next sample tries again. */
static __always_inline void watch_announce_again(const struct process_record *record)
{
	struct watch *watch = watch_of(record->key.pid);

	if (watch)
		watch->owner |= WATCH_UNANNOUNCED;
}

SEC("raw_tp/vm_unmapped_area")
int on_map(__u64 *args)
{
	struct task_struct *task = current_task();
	struct watch *watch = watch_of(task_pid(task));

	if (watch && (watch->owner & ~WATCH_UNANNOUNCED) == watch_owner(task))
		watch_update(watch, BPF_CORE_READ(task, mm, exec_vm));
	return 0;
}
