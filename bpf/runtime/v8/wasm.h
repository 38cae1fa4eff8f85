/*
 * The leaf of a stack in WebAssembly.
 *
 * A call goes through a jump table, and the callee then builds its frame. Until it has, and again
 * on its way out, the frame pointer is the caller's. Following it would leave the caller out.
 */
#pragma once

#include "runtime/v8/state.h"
#include "runtime/v8/wasm_code.h"

enum v8_wasm_leaf {
	V8_NOT_WASM,
	V8_WASM_ON_FRAME, /* what was shown stands for the frame at the frame pointer */
	/* In the rest, that frame is the caller's, and gets the next step. */
	V8_WASM_BUILTIN_ON_FRAME, /* the caller's address is not known */
	V8_WASM_NO_FRAME,
	V8_WASM_FP_PUSHED,
};

WALK_INLINE bool v8_is_wasm_type(const struct runtime_call *call, __u64 type)
{
	return type < 64 && (v8_layout_of(call)->wasm_frames >> type & 1);
}

/*
 * Counts among WebAssembly's types of frame. The first is a function's, and the second is that of
 * the wrapper through which it calls JavaScript.
 */
WALK_INLINE bool v8_is_nth_wasm_type(const struct runtime_call *call, __u64 type, int n)
{
	const __u64 types = v8_layout_of(call)->wasm_frames;

	return type < 64 && 1ULL << type == (types & -types) << n;
}

#define v8_is_wasm_function(call, type) v8_is_nth_wasm_type(call, type, 0)
#define v8_is_wasm_to_js(call, type) v8_is_nth_wasm_type(call, type, 1)

/* The halves are read apart, since a jump table starts where its mapping does. */
WALK_INLINE bool v8_read_around(const struct runtime_call *call, __u64 address)
{
	struct v8_code_window *code = &v8_state_of(call)->code;

	if (!runtime_read(call, code->before, sizeof(code->before), address - sizeof(code->before)))
		code->before[0] = code->before[1] = 0;
	return runtime_read(call, code->after, sizeof(code->after), address);
}

/* This and the next return an enum v8_frame_stage. */
WALK_INLINE __u64 v8_stage_of_code(const struct runtime_call *call)
{
	return v8_frame_stage(&v8_state_of(call)->code);
}
RUNTIME_PART(v8_stage_of_code)

/*
 * A jump changes no frame, so its target tells. A tail call takes two jumps to reach its function:
 * its own, and the table's.
 */
WALK_INLINE __u64 v8_stage_after_jumps(const struct runtime_call *call)
{
	const struct v8_code_window *code = &v8_state_of(call)->code;
	__u64 address = call->walker->walk.address;

	if (v8_is_far_jump(code->after[0]))
		return V8_STAGE_UNCLEAR;
	for (int jump = 0; jump < 2 && v8_jump_distance(code->after[0]); jump++) {
		address += v8_jump_distance(code->after[0]);
		if (!v8_read_around(call, address))
			return V8_STAGE_UNCLEAR;
	}
	return v8_is_far_jump(code->after[0]) ? V8_STAGE_NO_FRAME
					      : runtime_part(v8_stage_of_code, call);
}
RUNTIME_PART(v8_stage_after_jumps)

/* Shows the frame at the frame pointer without its name. */
WALK_INLINE enum v8_wasm_leaf v8_mark_wasm(const struct runtime_call *call)
{
	runtime_tag_frame(call, V8_ID_WASM, 0);
	return V8_WASM_ON_FRAME;
}

/* For a leaf whose frame pointer leads to no JavaScript function. Returns an enum v8_wasm_leaf. */
WALK_INLINE __u64 v8_wasm_leaf(const struct runtime_call *call, __u64 fp)
{
	const struct walk *walk = &call->walker->walk;
	const struct v8_state *v8 = v8_state_of(call);
	const bool in_builtin = call->walker->runtime.code_is_in_file;
	const __u64 below = v8->frame.context_or_type;
	__u64 type = v8_frame_type(below);
	enum v8_frame_stage stage = V8_STAGE_UNCLEAR;
	bool is_named = v8_layout_of(call)->code_log != V8_LOGS_NOTHING;

	if (fp == walk->sp) {
		if (in_builtin || !v8_read_around(call, walk->address))
			return V8_NOT_WASM;
		type = v8_frame_type(v8_marker_of_empty_frame(walk, v8->code.after[0], below));
		if (!v8_is_wasm_type(call, type))
			return V8_NOT_WASM;
		return is_named ? V8_WASM_ON_FRAME : v8_mark_wasm(call);
	}
	if (!v8_is_wasm_type(call, type))
		return V8_NOT_WASM;
	/* The second step of a built-in that runs on this frame. */
	if (!walk->interrupted)
		return v8_mark_wasm(call);
	/* The leaf may be JavaScript, whose prologues and epilogues vary too much to decode. */
	if (v8_is_wasm_to_js(call, type))
		return in_builtin ? V8_WASM_BUILTIN_ON_FRAME : v8_mark_wasm(call);
	if (in_builtin && !v8_is_wasm_function(call, type))
		return V8_NOT_WASM;

	if (v8_read_around(call, walk->address)) {
		const bool jumps = v8_jump_distance(v8->code.after[0]);

		stage = runtime_part(v8_stage_after_jumps, call);
		/* A perf map has no names for jump tables. */
		is_named &= stage == V8_STAGE_BODY || !jumps;
	}
	if (!in_builtin && (!is_named || stage == V8_STAGE_UNCLEAR))
		v8_mark_wasm(call);
	if (stage >= V8_STAGE_NO_FRAME)
		return stage == V8_STAGE_NO_FRAME ? V8_WASM_NO_FRAME : V8_WASM_FP_PUSHED;
	return in_builtin ? V8_WASM_BUILTIN_ON_FRAME : V8_WASM_ON_FRAME;
}
RUNTIME_PART_OF_WORD(v8_wasm_leaf)

/* Goes on to the caller of a leaf that has no frame. The frame pointer stays. */
WALK_INLINE enum unwind_outcome v8_leave_wasm_leaf(const struct runtime_call *call,
						   enum v8_wasm_leaf leaf)
{
	struct walk *walk = &call->walker->walk;
	const __u64 slot = walk->sp + (leaf == V8_WASM_FP_PUSHED ? sizeof(slot) : 0);

	if (leaf == V8_WASM_BUILTIN_ON_FRAME) {
		walk->interrupted = false;
		return UNWIND_CONTINUE;
	}
	if (WALK_ARM64) {
		const enum unwind_outcome outcome =
			walk_load(walk, UNWIND_ARM64_LR, runtime_stack(call));

		return outcome == UNWIND_CONTINUE
			       ? walk_enter(walk, walk->words[0], walk->sp, false)
			       : outcome;
	}
	if (!walk_read(runtime_stack(call), slot, walk->words, sizeof(slot)))
		return UNWIND_UNREADABLE;
	return walk_enter(walk, walk->words[0], slot + sizeof(slot), false);
}
