/*
 * Finding a thread's innermost frame. CPython's own pointer to the current thread state is NULL
 * while the GIL is released, so the state is looked for in the interpreter's list, by pthread_t.
 * Unlike a thread ID, that is the same in every pid namespace and on both sides of a fork.
 */
#pragma once

#include "python_read.h"

#define PYTHON_MAX_THREADS 8192
/* A pthread_t is the thread pointer on x86-64, and lies a little below it on arm64. */
#define PYTHON_PTHREAD_SIZE 4096

/* The innermost frame if the state is this thread's and is running Python code, or else 0. */
static __always_inline __u64 python_frame_of(const struct python_walk *walk, __u64 state)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 pthread, frame;

	python->thread = 0;
	if (!python_read_object(walk, state, layout->thread_extent))
		return 0;
	python->thread = PYTHON_FIELD(__u64, python->object, layout->thread_next);
	pthread = PYTHON_FIELD(__u64, python->object, layout->thread_id);
	if (!pthread || (python->thread_pointer - pthread >= PYTHON_PTHREAD_SIZE &&
			 python->tid_pointer - pthread >= PYTHON_PTHREAD_SIZE))
		return 0;
	frame = PYTHON_FIELD(__u64, python->object, layout->thread_frame);
	if (layout->minor == 11 || layout->minor == 12) {
		__u64 cframe[2] = { 0 }; /* current_frame and previous */

		user_read(walk->remote, cframe, sizeof(cframe), frame + layout->cframe_frame);
		if (python->frame || !cframe[1])
			return cframe[0];
		python->caller = python_read_word(walk, cframe[1] + layout->cframe_frame);
		return cframe[0] ?: python->caller;
	}
	/* From 3.15 even an idle state has one frame. */
	if (layout->minor >= 15 && !python_read_word(walk, frame + layout->frame_previous))
		return 0;
	return frame;
}

/*
 * Tries one state, or moves on to the next interpreter. A thread that is in a subinterpreter has
 * frames in two states, and the newer interpreter comes first.
 */
static __always_inline long python_search_step(__u32 step, const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 state = python->thread, frame;

	if (!state) {
		if (!python->interpreter)
			return 1;
		python->thread =
			python_read_word(walk, python->interpreter + layout->interpreter_threads);
		python->interpreter =
			python_read_word(walk, python->interpreter + layout->interpreter_next);
		return 0;
	}
	frame = python_frame_of(walk, state);
	if (!frame) {
		/* The next state after a wrong hint may be in no list at all. */
		if (!step)
			python->thread = 0;
		return 0;
	}
	if (python->frame) {
		python->outer_frame = frame;
		return 1;
	}
	python->frame = frame;
	python->found = state;
	python->thread = 0;
	return !step;
}
PYTHON_CALLBACKS(python_search_step)

/* `hint` is where the thread's state was last time, which spares a search of a long list. */
static __always_inline bool python_find_frame(const struct python_walk *walk,
					      struct task_struct *task, __u64 hint)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 interpreters[2] = { 0 }; /* the newest, and the main one */

	python->thread_pointer = task->THREAD_POINTER;
	/*
	 * On arm64 the kernel learns the main thread's pointer only at a context switch. Until
	 * then, the address of the thread ID that glibc keeps in its pthread_t serves instead.
	 */
	python->tid_pointer =
		task->pid == task->tgid ? (__u64)BPF_CORE_READ(task, clear_child_tid) : 0;
	user_read(walk->remote, interpreters, sizeof(interpreters),
		  python->process.runtime + layout->runtime_interpreters);
	python->interpreter = interpreters[0];
	python->thread = interpreters[0] == interpreters[1] ? hint : 0;
	python->frame = python->caller = python->outer_frame = 0;
	python_loop(PYTHON_MAX_THREADS, python_search_step, walk);
	return python->frame;
}
