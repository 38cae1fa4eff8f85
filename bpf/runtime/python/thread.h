/*
 * Finding a thread's innermost frame. CPython's own pointer to the current thread state is NULL
 * while the GIL is released, so the state is looked for in the interpreter's list, by pthread_t.
 * Unlike a thread ID, that is the same in every pid namespace and on both sides of a fork.
 */
#pragma once

#include "runtime/python/read.h"

#define PYTHON_MAX_THREADS 8192
/* A pthread_t is the thread pointer on x86-64, and lies a little below it on arm64. */
#define PYTHON_PTHREAD_SIZE 4096

/*
 * On arm64 the kernel learns the main thread's pointer only at a context switch. Until then, the
 * address of the thread ID that glibc keeps in its pthread_t serves instead.
 */
WALK_INLINE bool python_is_our_pthread(const struct runtime_scratch *runtime, __u64 pthread)
{
	return pthread &&
	       (runtime->thread_pointer - pthread < PYTHON_PTHREAD_SIZE ||
		(runtime->is_main_thread && runtime->tid_pointer - pthread < PYTHON_PTHREAD_SIZE));
}

/* The innermost frame if the state is this thread's and is running Python code, or else 0. */
WALK_INLINE __u64 python_frame_of(const struct runtime_call *call, __u64 state)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 pthread, frame;

	python->thread = 0;
	if (!python_read_object(call, state, layout->thread_extent))
		return 0;
	python->thread = PYTHON_FIELD(__u64, python->object, layout->thread_next);
	pthread = PYTHON_FIELD(__u64, python->object, layout->thread_id);
	if (!python_is_our_pthread(&call->walker->runtime, pthread))
		return 0;
	frame = PYTHON_FIELD(__u64, python->object, layout->thread_frame);
	if (layout->minor == 11 || layout->minor == 12) {
		__u64 cframe[2] = { 0 }; /* current_frame and previous */

		runtime_read(call, cframe, sizeof(cframe), frame + layout->cframe_frame);
		if (python->frame || !cframe[1])
			return cframe[0];
		python->caller = runtime_read_word(call, cframe[1] + layout->cframe_frame);
		return cframe[0] ?: python->caller;
	}
	/* From 3.15 even an idle state has one frame. */
	if (layout->minor >= 15 && !runtime_read_word(call, frame + layout->frame_previous))
		return 0;
	return frame;
}

/*
 * Tries one state, or moves on to the next interpreter. A thread that is in a subinterpreter has
 * frames in two states. The main interpreter is last in the list, and is taken for the caller.
 */
WALK_INLINE long python_search_step(__u32 step, const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 state = python->thread, frame;

	if (!state) {
		if (!python->interpreter)
			return 1;
		python->thread =
			runtime_read_word(call, python->interpreter + layout->interpreter_threads);
		python->interpreter =
			runtime_read_word(call, python->interpreter + layout->interpreter_next);
		return 0;
	}
	frame = python_frame_of(call, state);
	if (!frame) {
		/* The next state after a wrong hint may be in no list at all. */
		if (!step)
			python->thread = 0;
		return 0;
	}
	if (python->frame) {
		python->outer_frame = frame;
		/* Between two subinterpreters, nothing tells which has called the other. */
		if (python->interpreter)
			python->frame = 0;
		return 1;
	}
	python->frame = frame;
	python->found = state;
	python->thread = 0;
	return !step;
}
RUNTIME_LOOP_BODY(python_search_step)

/* The hint is where the thread's state was last time, which spares a search of a long list. */
WALK_INLINE bool python_find_frame(const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 interpreters[2] = { 0 }; /* the newest, and the main one */

	runtime_read(call, interpreters, sizeof(interpreters),
		     call->walker->runtime.process.base + layout->runtime_interpreters);
	python->interpreter = interpreters[0];
	python->thread = interpreters[0] == interpreters[1] ? call->walker->runtime.hint : 0;
	python->frame = python->caller = python->outer_frame = 0;
	runtime_loop(PYTHON_MAX_THREADS, python_search_step, call);
	return python->frame;
}
