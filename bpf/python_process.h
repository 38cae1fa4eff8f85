/*
 * Which interpreter a process has. User space says so when it sees one mapped, or else after the
 * process's first sample, which is too late for a forked worker that gets only one. So each known
 * process leaves word for its relatives: the processes that it shares a fork with, and those that
 * run the same static interpreter. A wrong guess costs only time: it leads to no thread state.
 */
#pragma once

#include "python_read.h"

static __always_inline const struct python_process *python_published(__u32 pid)
{
	const struct python_directory *directory = array_at(&python_directory, 0);
	__u64 bucket = PYTHON_BUCKET(pid);

	if (!directory)
		return NULL;
	for (__u64 way = 0; way < PYTHON_WAYS; way++)
		if (directory->pids[bucket + way] == pid)
			return &directory->processes[bucket + way];
	return NULL;
}

/*
 * Sets the walk's process, and returns whether there is one. `fork_key` is the same throughout a
 * family of forks, and `program_key` for every run of a file.
 */
__noinline int python_choose_process(__u32 slot, __u64 fork_key, __u64 program_key,
				     __u64 code_start, __u64 heap_start)
{
	struct scratch *scratch = array_at(&scratches, slot);
	struct python_memory *memory = array_at(&python_memory, 0);
	const struct python_process *known;
	struct python_relative *relative;
	struct python_process *process;
	__u64 key = fork_key;

	if (!scratch || !memory)
		return false;
	process = &scratch->python.process;
	known = python_published(scratch->record.key.pid);
	if (!known) {
		relative = &memory->relatives[python_index(key, PYTHON_RELATIVES)];
		if (relative->key != key) {
			key = program_key;
			relative = &memory->relatives[python_index(key, PYTHON_RELATIVES)];
		}
		if (relative->key != key)
			return false;
		*process = relative->process;
		process->runtime += code_start;
		return true;
	}
	*process = *known;
	if (process->runtime - code_start < heap_start - code_start)
		key = program_key;
	relative = &memory->relatives[python_index(key, PYTHON_RELATIVES)];
	if (relative->key != key || relative->process.runtime != process->runtime - code_start) {
		relative->key = 0;
		relative->process = *process;
		relative->process.runtime -= code_start;
		FRESH(relative->key) = key;
	}
	return true;
}

static __always_inline bool python_find_process(struct scratch *scratch, struct task_struct *task)
{
	struct mm_struct *mm = task->mm;
	__u64 code = mm->start_code, heap = mm->start_brk;
	__u64 program_key = frames_mix(mm->exe_file->f_inode->i_ino, (mm->end_code - code) << 32);

	return python_choose_process(scratch->slot, frames_mix(program_key + mm->start_stack, heap),
				     program_key, code, heap);
}
