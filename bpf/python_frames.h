/* Walks a thread's Python frames into a stack of their own. include/python.h has the format. */
#pragma once

#include "python_code.h"
#include "python_process.h"
#include "python_thread.h"

/* Hidden frames and shims make no word. */
#define PYTHON_MAX_STEPS (3 * MAX_USER_FRAMES)

/* `pointer` is the frame's own field; `copy` says which of a free-threaded code's copies runs. */
static __always_inline __u64 python_position(const struct python_walk *walk, __u64 pointer,
					     __u64 copy)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__s64 unit;

	if (layout->minor >= 11) {
		__u64 bytecode = python->code + layout->code_size;

		if (layout->frame_copy && copy)
			bytecode = python_read_word(walk, python->code_copies + 8 + copy * 8);
		unit = (__s64)(pointer - bytecode) >> 1;
	} else {
		/* An int, which counts bytes before 3.10. */
		unit = (__s64)(__s32)pointer >> (layout->minor < 10);
	}
	unit += PYTHON_POSITION_BIAS;
	return (__u64)unit <= PYTHON_POSITION_MASK ? unit : 0;
}

/* Returns 1 if the stack is full. */
static __always_inline long python_add(struct scratch *scratch, __u64 word)
{
	struct python_scratch *python = &scratch->python;
	struct frames *frames = &scratch->lists[LIST_PYTHON];

	if (python->pending) {
		if (frames->depth + 1 >= config.max_depth) {
			python->pending = PYTHON_CODE_TRUNCATED;
			return 1;
		}
		frames_push(frames, python->pending);
	}
	python->pending = word;
	return 0;
}

/* From 3.12, each call of the eval loop puts a shim frame beneath the first that it runs. */
static __always_inline long python_add_shim(struct scratch *scratch, bool is_last)
{
	struct python_scratch *python = &scratch->python;

	if (python->pending && !(python->pending & PYTHON_WORD_ENTRY)) {
		python->pending |= PYTHON_WORD_ENTRY;
		return 0;
	}
	/* From 3.15 the thread state has one of its own, too. */
	if (is_last && python->process.layout.minor >= 15)
		return 0;
	return python_add(scratch, PYTHON_CODE_NO_FRAME | PYTHON_WORD_ENTRY);
}

/* From 3.11, the frames of plain calls lie side by side. */
static __always_inline const void *python_fetch_frame(const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 size = python_size(layout->frame_extent, PYTHON_OBJECT_SIZE);

	if (layout->minor < 11)
		return window_read_alone(&walk->scratch->window, walk->remote, python->frame, size);
	return window_read(&walk->scratch->window, walk->remote, python->frame, size);
}

/* Returns 1 when the walk is over. It leaves `frame` 0 only if it got to the root. */
static __always_inline long python_read_frame(const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;
	const struct python_layout *layout = &python->process.layout;
	__u64 previous, code, pointer, copy, entry, word;
	const void *frame;

	if (python->frame == python->caller) {
		if (python->pending && !(python->pending & PYTHON_WORD_ENTRY))
			return 1;
		python->caller = 0;
	}
	frame = python_fetch_frame(walk);
	if (!frame)
		return 1;
	previous = PYTHON_FIELD(__u64, frame, layout->frame_previous);
	entry = PYTHON_FIELD(__u8, frame, layout->frame_entry);
	pointer = PYTHON_FIELD(__u64, frame, layout->frame_position);
	copy = PYTHON_FIELD(__u32, frame, layout->frame_copy);
	/* From 3.14 the low bits are a tag. */
	code = PYTHON_FIELD(__u64, frame, layout->frame_code) & ~3ULL;

	if (layout->minor >= 12 && entry >= layout->shim_owner) {
		if (python_add_shim(walk->scratch, !previous))
			return 1;
	} else {
		if (code != python->code) {
			python->code = code;
			python->code_id = python_identify_code(walk, code);
		}
		word = python->code_id;
		if (!word)
			return 1;
		if (word != PYTHON_CODE_HIDDEN) {
			if (config.python_lines)
				word |= python_position(walk, pointer, copy) << PYTHON_CODE_BITS;
			if (layout->minor < 11 || (layout->minor == 11 && entry))
				word |= PYTHON_WORD_ENTRY;
			if (python_add(walk->scratch, word))
				return 1;
		}
	}
	python->frame = previous ?: python->outer_frame;
	if (!previous)
		python->outer_frame = 0;
	return !python->frame;
}

/*
 * The eval loop of 3.11 and 3.12 publishes its cframe a few instructions before it fills it in,
 * and until then it holds what was on the C stack. A run that does not end just before its
 * caller's frame is such a leftover, so the walk starts again from the caller.
 */
static __always_inline long python_frame_step(__u32 step, const struct python_walk *walk)
{
	struct python_scratch *python = &walk->scratch->python;

	if (python->frame != python->landmark) {
		if (!(step & (step - 1)))
			python->landmark = python->frame;
		if (!python_read_frame(walk))
			return 0;
	}
	if (!python->caller || python->pending == PYTHON_CODE_TRUNCATED)
		return 1;
	frames_clear(&walk->scratch->lists[LIST_PYTHON]);
	python->frame = python->caller;
	python->caller = python->landmark = python->pending = 0;
	return 0;
}
PYTHON_CALLBACKS(python_frame_step)

/* Sets the key's Python stack, if the task has one. `remote` is as user_read() takes it. */
static __always_inline void python_collect(struct scratch *scratch, struct task_struct *task,
					   struct task_struct *remote)
{
	struct python_memory *memory = array_at(&python_memory, 0);
	struct python_walk walk = { scratch, remote };
	struct python_scratch *python = &scratch->python;
	struct frames *frames = &scratch->lists[LIST_PYTHON];
	__u64 *hint;

	if (!memory || !python_find_process(scratch, task))
		return;
	hint = &memory->threads[python_index(task->pid, PYTHON_THREAD_HINTS)];
	if (!python_find_frame(&walk, task, *hint))
		return;
	frames_clear(frames);
	window_clear(&scratch->window);
	python->pending = python->code_type = python->code = python->code_id = 0;
	python->file = python->file_hash = python->landmark = 0;
	python_loop(PYTHON_MAX_STEPS, python_frame_step, &walk);

	/* Without one code object it was no list of frames, and the hint may be a freed state. */
	*hint = python->code_type ? python->found : 0;
	if (!python->code_type || !python->pending)
		return;
	if (python->pending != PYTHON_CODE_TRUNCATED &&
	    (python->frame || !(python->pending & PYTHON_WORD_ENTRY)))
		python_add(scratch, PYTHON_CODE_TRUNCATED);
	frames_push(frames, python->pending);
	frames_identify(frames, &scratch->record.key.python, STACK_CHUNKS);
}

__noinline int python_collect_current(__u32 slot)
{
	struct scratch *scratch = array_at(&scratches, slot);

	if (scratch)
		python_collect(scratch, current_task(), NULL);
	return 0;
}
