/* Walks a thread's Python frames into its side stack. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/thread.h"

/* Hidden frames and shims make no word. */
#define PYTHON_MAX_STEPS (3 * MAX_USER_FRAMES)

/* `pointer` is the frame's own field; `copy` says which of a free-threaded code's copies runs. */
RUNTIME_SHARED(python_position_for_lines, (pointer, copy), __u64 pointer, __u64 copy)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__s64 unit;

	if (layout->minor >= 11) {
		__u64 bytecode = python->code + layout->code_size;

		if (layout->frame_copy && copy)
			bytecode = runtime_read_word(call, python->code_copies + 8 + copy * 8);
		unit = (__s64)(pointer - bytecode) >> 1;
	} else {
		/* An int, which counts bytes before 3.10. */
		unit = (__s64)(__s32)pointer >> (layout->minor < 10);
	}
	unit += PYTHON_POSITION_BIAS;
	return (__u64)unit <= SIDE_POSITION_MASK ? unit : 0;
}

/*
 * From 3.12, each call of the eval loop puts a shim frame beneath the first that it runs. Returns
 * false if the stack is full.
 */
WALK_INLINE bool python_add_shim(const struct runtime_call *call, bool is_last)
{
	__u64 *pending = &call->walker->runtime.pending;

	if (*pending && !(*pending & SIDE_WORD_ENTRY)) {
		*pending |= SIDE_WORD_ENTRY;
		return true;
	}
	/* From 3.15 the thread state has one of its own, too. */
	if (is_last && python_layout_of(call)->minor >= 15)
		return true;
	return side_add(call, SIDE_NO_FRAME | SIDE_WORD_ENTRY);
}

/* From 3.11, the frames of plain calls lie side by side. */
WALK_INLINE const void *python_fetch_frame(const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 size = bounded_size(layout->frame_extent, PYTHON_OBJECT_SIZE);

	if (layout->minor < 11)
		return block_cache_read_alone(&call->walker->cache, call->remote, python->frame,
					      size);
	return block_cache_read(&call->walker->cache, call->remote, python->frame, size);
}

/* Returns 1 when the walk is over. It leaves `frame` 0 only if it got to the root. */
WALK_INLINE long python_read_frame(const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);
	const struct python_layout *layout = python_layout_of(call);
	__u64 previous, code, pointer, copy, entry, word;
	const void *frame;

	if (python->frame == python->caller) {
		if (call->walker->runtime.pending &&
		    !(call->walker->runtime.pending & SIDE_WORD_ENTRY))
			return 1;
		python->caller = 0;
	}
	frame = python_fetch_frame(call);
	if (!frame)
		return 1;
	previous = PYTHON_FIELD(__u64, frame, layout->frame_previous);
	entry = PYTHON_FIELD(__u8, frame, layout->frame_entry);
	pointer = PYTHON_FIELD(__u64, frame, layout->frame_position);
	copy = PYTHON_FIELD(__u32, frame, layout->frame_copy);
	/* From 3.14 the low bits are a tag. */
	code = PYTHON_FIELD(__u64, frame, layout->frame_code) & ~3ULL;

	if (layout->minor >= 12 && entry >= layout->shim_owner) {
		if (!python_add_shim(call, !previous))
			return 1;
	} else {
		if (code != python->code) {
			python->code = code;
			python->code_id = python_identify_code(call, code);
		}
		word = python->code_id;
		if (!word)
			return 1;
		if (word != PYTHON_CODE_HIDDEN) {
			if (runtime_config(call)->lines)
				word |= python_position_for_lines(call, pointer, copy)
					<< SIDE_ID_BITS;
			if (layout->minor < 11 || (layout->minor == 11 && entry))
				word |= SIDE_WORD_ENTRY;
			if (!side_add(call, word))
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
WALK_INLINE long python_frame_step(__u32 step, const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);

	if (python->frame != python->passed) {
		if (!(step & (step - 1)))
			python->passed = python->frame;
		if (!python_read_frame(call))
			return 0;
	}
	if (!python->caller || call->walker->runtime.pending == SIDE_TRUNCATED)
		return 1;
	side_clear(call);
	python->frame = python->caller;
	python->caller = python->passed = 0;
	return 0;
}
RUNTIME_LONG_LOOP_BODY(python_frame_step)

WALK_INLINE void python_walk(const struct runtime_call *call)
{
	struct python_state *python = python_state_of(call);

	if (!python_find_frame(call))
		return;
	python->code_type = python->code = python->code_id = 0;
	python->file = python->file_hash = python->passed = 0;
	runtime_loop(PYTHON_MAX_STEPS, python_frame_step, call);

	/* Without one code object it was no list of frames, and the hint may be a freed state. */
	call->walker->runtime.hint = python->code_type ? python->found : 0;
	if (python->code_type)
		side_finish(call, !python->frame);
	else
		side_clear(call);
}
