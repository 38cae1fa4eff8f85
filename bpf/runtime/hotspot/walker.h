/*
 * One step over a frame of HotSpot's code cache. docs/java.md says how its stacks are read.
 *
 * Each kind of frame works out where its caller is, in `caller`, and hotspot_enter_caller() checks
 * that and goes there. A caller that cannot be told for certain ends the walk.
 */
#pragma once

#include "runtime/hotspot/blob.h"
#if WALK_ARM64
#include "runtime/hotspot/arm64.h"
#else
#include "runtime/hotspot/x86_64.h"
#endif

#include "runtime/hotspot/interpreter.h"
#include "runtime/hotspot/rows.h"

/*
 * When a method is deoptimized, its return addresses on the stack are replaced by that of a
 * handler. The true one is kept in the frame.
 */
WALK_INLINE void hotspot_undo_deoptimization(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u32 offset = state->pc - state->blob.address;
	__u32 handler = HOTSPOT_BLOB_FIELD(__u32, call, nmethod_deopt_handler);
	__u32 mh_handler = HOTSPOT_BLOB_FIELD(__u32, call, nmethod_deopt_mh_handler);
	__u64 slot = call->walker->walk.sp + HOTSPOT_BLOB_FIELD(__u32, call, nmethod_original_pc);

	if (offset == hotspot_offset_in_blob(call, handler) ||
	    offset == hotspot_offset_in_blob(call, mh_handler))
		state->record.position += hotspot_read_stack(call, slot) - state->pc;
}

/*
 * Whether the frame below was a Java method's. Java preserves no register for its caller, so the
 * walk's spare one is free to carry that, until native code or a new walk fills it again.
 */
WALK_INLINE bool hotspot_has_called_java(const struct walk *walk)
{
	return walk->aux.source == WALK_LOST && walk->aux.value == true;
}

WALK_INLINE void hotspot_leave_compiled(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct walk *walk = &call->walker->walk;
	struct hotspot_record *record = &state->record;
	__u64 kind = HOTSPOT_COMPILED_CALLER;

	state->caller.top = walk->sp + state->blob.frame_size;
	record->address = state->blob.address;
	record->position = state->blob.offset - !walk->interrupted;
	record->check = HOTSPOT_BLOB_FIELD(__u32, call, nmethod_compile_id);
	hotspot_undo_deoptimization(call);
	if (!hotspot_has_called_java(walk) && runtime_part(hotspot_correct_compiled, call))
		record->position = HOTSPOT_NO_POSITION;
	if (walk->interrupted && !runtime_part(hotspot_move_to_row, call))
		kind = HOTSPOT_COMPILED;
	runtime_part(hotspot_identify, call, kind);
}

/* Only the code cache calls a Java method, so there the return address must be. */
WALK_INLINE __u64 hotspot_enter_caller(const struct runtime_call *call, __u64 is_java)
{
	const struct hotspot_caller *caller = &hotspot_state_of(call)->caller;
	struct walk *walk = &call->walker->walk;
	__u64 pc;

	if (caller->top < walk->sp || caller->top % 8)
		return UNWIND_CHAIN_END;
	if ((!caller->pc || !caller->keeps_fp) &&
	    !walk_read_ahead(runtime_stack(call), caller->top - 16, walk->words, 16))
		return UNWIND_UNREADABLE;
	pc = (caller->pc ?: walk->words[1]) & walk->code_mask;
	if (is_java && !hotspot_in_code_cache(call, pc))
		return UNWIND_BAD_FRAME;
	/* Deoptimization lays out interpreted frames before it fills them. */
	if (!is_java && hotspot_state_of(call)->blob.frame_size > 0 &&
	    hotspot_in_interpreter(call, pc) &&
	    hotspot_state_of(call)->blob.name != HOTSPOT_DOWNCALL_NAME)
		return UNWIND_CHAIN_END;
	if (!caller->keeps_fp)
		walk->fp = (struct walk_register){ walk->words[0], WALK_KNOWN };
	walk->aux = (struct walk_register){ is_java, WALK_LOST };
	walk->others_source = WALK_LOST;
	walk->sp_unknown = false;
	return walk_enter(walk, pc, caller->sp ?: caller->top, false);
}
RUNTIME_PART_OF_WORD(hotspot_enter_caller)

/* Readies the state for the current frame. */
WALK_INLINE __u64 hotspot_begin_step(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct walk *walk = &call->walker->walk;

	state->pc = walk->address + !walk->interrupted;
	state->caller = (struct hotspot_caller){ 0 };
	state->record.position = 0;
	state->record.check = 0;
	state->fp = walk->fp.source == WALK_KNOWN ? walk->fp.value : 0;
	if (walk->fp.source == WALK_SAVED)
		state->fp = hotspot_read_stack(call, walk->fp.value);
	return 0;
}
RUNTIME_PART(hotspot_begin_step)

WALK_INLINE enum unwind_outcome hotspot_step(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	bool is_java = true;

	runtime_part(hotspot_begin_step, call);
	if (state->pc == hotspot_process_of(call)->call_stub_return) {
		state->caller.top = state->fp + 16;
		runtime_hide_frame(call);
		is_java = false;
	} else if (hotspot_in_interpreter(call, state->pc)) {
		hotspot_leave_interpreted(call);
	} else if (!runtime_part(hotspot_find_blob, call, call->walker->walk.address)) {
		return UNWIND_UNKNOWN_CODE;
	} else if (hotspot_blob_is_method(call)) {
		hotspot_leave_compiled(call);
	} else {
		state->record.address = HOTSPOT_BLOB_FIELD(__u64, call, blob_name);
		state->blob.name = hotspot_read_word(call, state->record.address);
		hotspot_leave_stub(call);
		/* Not the byte before: a virtual thread returns to its barrier's very start. */
		if (state->blob.name == HOTSPOT_ROUTINES_NAME)
			state->record.position = state->pc;
		runtime_part(hotspot_identify, call, HOTSPOT_STUB);
		is_java = false;
	}
	return runtime_part(hotspot_enter_caller, call, is_java);
}
