/*
 * HotSpot's unfinished frames on x86-64.
 *
 * A method that has called another has a whole frame. The innermost one may be anywhere: in its
 * prologue or epilogue, or with registers pushed around a call of a helper. The stack is full of
 * old return addresses, so a guess would often look right and be wrong. The machine code decides.
 */
#pragma once

#include "runtime/hotspot/x86_64_ahead.h"

enum {
	HOTSPOT_RETURN_REGISTER = 0, /* rax, while the interpreter builds a frame */
	HOTSPOT_SEARCH_REGISTER = 2, /* rcx, in indexOf */
	HOTSPOT_METHOD_REGISTER = 3, /* rbx */
	HOTSPOT_BCP_REGISTER = 13,
	/* How many bytes a call pushes. */
	HOTSPOT_CALL_SIZE = 8,
};

/* For a frame of the shape HOTSPOT_BARE or HOTSPOT_FP_PUSHED. */
WALK_INLINE void hotspot_set_unbuilt(const struct runtime_call *call, __u64 shape)
{
	struct hotspot_caller *caller = &hotspot_state_of(call)->caller;

	caller->top = call->walker->walk.sp + shape * 8;
	caller->keeps_fp = HOTSPOT_FP_PUSHED - shape;
}

/* How sure it is that a word is the current frame's return address. */
enum hotspot_evidence {
	HOTSPOT_NO_RETURN,
	HOTSPOT_SOME_RETURN, /* it follows a call, which may be an old one */
	HOTSPOT_OUR_RETURN,  /* it follows a call into the current blob */
};

WALK_INLINE __u64 hotspot_judge_return(const struct runtime_call *call, __u64 slot)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_process *jvm = hotspot_process_of(call);
	const __u8 *before = (const __u8 *)state->words;
	__u64 address = hotspot_read_stack(call, slot), target;

	if (!hotspot_in_code_cache(call, address))
		return address - jvm->library < jvm->library_size;
	runtime_read(call, state->words, 16, address - 16);
	/* call rel32; or mov r10, target; call r10 */
	if (before[11] == 0xe8)
		target = address + (__s32)(state->words[1] >> 32);
	else if (state->words[1] >> 40 == 0xd2ff41)
		target = state->words[0] >> 40 | state->words[1] << 24;
	else /* The interpreter pushes its return addresses, and the call stub calls a register. */
		return hotspot_in_interpreter(call, address) || address == jvm->call_stub_return;
	return target - state->blob.address < state->blob.size ? HOTSPOT_OUR_RETURN
							       : HOTSPOT_SOME_RETURN;
}
RUNTIME_PART_OF_WORD(hotspot_judge_return)

#define HOTSPOT_SEARCH_MOST_PUSHED 64

/*
 * C2 puts the code that searches, compares and packs strings inside a method. It keeps words on the
 * stack through loops that are too long to follow. `next` is the landmark ahead.
 *
 * indexOf copies SP to rcx, makes room, pushes rcx last, and ends by popping SP. The others keep
 * one word, so where a whole frame would have its return address, there is the saved rbp.
 */
WALK_INLINE __u64 hotspot_allow_for_strings(const struct runtime_call *call, __u64 next)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const __u64 sp = call->walker->walk.sp;
	__u64 old_sp;

	if (next == HOTSPOT_POP_SP) {
		old_sp = hotspot_register(call, HOTSPOT_SEARCH_REGISTER);
		if (old_sp - sp > HOTSPOT_SEARCH_MOST_PUSHED)
			old_sp = hotspot_read_stack(call, sp);
		if (old_sp - sp <= HOTSPOT_SEARCH_MOST_PUSHED)
			state->caller.top = old_sp + state->blob.frame_size;
	} else if (!hotspot_in_code_cache(call, hotspot_read_stack(call, state->caller.top - 8)) &&
		   runtime_part(hotspot_judge_return, call, state->caller.top)) {
		state->caller.top += 8;
	}
	return 0;
}
RUNTIME_PART_OF_WORD(hotspot_allow_for_strings)

/* `next` is the landmark ahead. A method handle's intrinsic never builds a frame. */
WALK_INLINE bool hotspot_is_past_prologue(const struct hotspot_state *state, __u64 next)
{
	return state->blob.frame_size > 0 &&
	       (next != HOTSPOT_SUB_SP ||
		(__s64)(state->blob.offset + state->found_at) >= state->blob.complete_at);
}

/*
 * Corrects `caller`, which is set for a whole frame of the blob's size. Returns whether the frame
 * is being built or taken down.
 */
WALK_INLINE __u64 hotspot_correct_compiled(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u64 shape = runtime_part(hotspot_find_shape, call), next;

	if (shape == HOTSPOT_CALLING) {
		next = hotspot_read_stack(call, call->walker->walk.sp);
		shape = next - state->blob.address < state->blob.size ? HOTSPOT_ONE_PUSHED
								      : HOTSPOT_UNTOLD;
	}
	if (shape == HOTSPOT_UNTOLD || shape >= HOTSPOT_LEFT) {
		state->caller.top += hotspot_count_pushed(call, 0);
		next = runtime_part(hotspot_find_landmark, call);
		state->caller.top += hotspot_count_room_and_pushed(call, next);
		if (next == HOTSPOT_ADD_SP || hotspot_is_past_prologue(state, next)) {
			if (call->walker->walk.interrupted)
				runtime_part(hotspot_allow_for_strings, call, next);
			return false;
		}
		shape = HOTSPOT_BARE;
	}
	if (shape <= HOTSPOT_FP_PUSHED)
		hotspot_set_unbuilt(call, shape);
	else if (shape == HOTSPOT_FP_UNSAVED)
		state->caller.keeps_fp = true;
	else
		state->caller.top = shape == HOTSPOT_ONE_PUSHED ? state->caller.top + 8 : 0;
	return shape <= HOTSPOT_FP_UNSAVED;
}
RUNTIME_PART(hotspot_correct_compiled)

#define HOTSPOT_MOST_PUSHED 24
#define HOTSPOT_LARGEST_STUB_FRAME 8192
/* The call stub lies around the address that Java returns to. */
#define HOTSPOT_CALL_STUB_BEFORE 160
#define HOTSPOT_CALL_STUB_SIZE 256

/* Looks for a stub's return address, from `stub_room` bytes above SP. */
WALK_INLINE long hotspot_try_slot(__u32 index, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u64 slot = call->walker->walk.sp + state->stub_room + (__u64)index * 8;
	__u64 evidence = runtime_part(hotspot_judge_return, call, slot);

	/* On the very top any will do: a stub that dispatches a call is often jumped to. */
	if (!index && !state->stub_room && state->blob.frame_size <= 0)
		evidence += call->walker->walk.interrupted;
	if (evidence < HOTSPOT_OUR_RETURN)
		return 0;
	state->caller.top = slot + 8;
	return 1;
}
RUNTIME_LOOP_BODY(hotspot_try_slot)

/* An older frame that was called through such a stub would pass for the stub's own. */
WALK_INLINE bool hotspot_is_dispatcher(__u64 name)
{
	return name == HOTSPOT_VTABLE_NAME || name == HOTSPOT_ADAPTER_NAME ||
	       name == HOTSPOT_INLINE_CACHE_NAME;
}

/*
 * Unless the stub has set rbp, that may still point at some older frame. So it needs evidence: a
 * call into this stub, or any call if rbp is the very top of the stack. The stub for `%` is reached
 * through a function of libjvm. Native code calls the call stub and upcalls, which always set rbp.
 */
WALK_INLINE __u64 hotspot_try_stub_fp(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const __u64 size = state->fp - call->walker->walk.sp;
	const __u64 enough = size ? HOTSPOT_OUR_RETURN : HOTSPOT_SOME_RETURN;
	__u64 in_call_stub =
		state->pc + HOTSPOT_CALL_STUB_BEFORE - hotspot_process_of(call)->call_stub_return;

	if (size >= HOTSPOT_LARGEST_STUB_FRAME || hotspot_is_dispatcher(state->blob.name))
		return false;
	if (in_call_stub < HOTSPOT_CALL_STUB_SIZE ||
	    runtime_part(hotspot_judge_return, call, state->fp + 8) >= enough ||
	    state->blob.name == HOTSPOT_UPCALL_NAME)
		state->caller.top = state->fp + 16;
	/* The barrier at a method's entry pushes a word before rbp. */
	else if (runtime_part(hotspot_judge_return, call, state->fp + 16) == HOTSPOT_OUR_RETURN &&
		 hotspot_read_stack(call, state->fp + 8) == ~0ULL)
		state->caller.top = state->fp + 24;
	return state->caller.top;
}
RUNTIME_PART(hotspot_try_stub_fp)

/*
 * C2's own stubs have frames like its methods'. Some do not say where their prologue ends, but it
 * is always: sub rsp, N; mov [rsp + N - 8], rbp.
 */
WALK_INLINE bool hotspot_is_compiled_stub(struct hotspot_blob *blob, __u64 first_bytes)
{
	const __u64 prologue = 0x48ULL << 56 | (__u64)(blob->frame_size - 8) << 24 | HOTSPOT_SUB_SP;

	if (blob->frame_size <= 0)
		return false;
	if (blob->complete_at < 0 && first_bytes == prologue)
		blob->complete_at = 12;
	return blob->complete_at >= 0;
}

#define HOTSPOT_SAVES_REGISTERS 0x9cec8b4855 /* push rbp; mov rbp, rsp; pushf */

WALK_INLINE bool hotspot_is_linker(const struct hotspot_blob *blob, __u64 first_bytes)
{
	return blob->complete_at >= 0 && (first_bytes & 0xffffffffff) == HOTSPOT_SAVES_REGISTERS;
}

/*
 * A stub that links a call saves every register, in several steps, so SP says little. The call may
 * have been patched to lead elsewhere by now, so any call will do as evidence for rbp. But on the
 * way to an exception's handler, rbp is the caller's again, and the return address is on top.
 */
WALK_INLINE __u64 hotspot_leave_linker(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const __u64 sp = call->walker->walk.sp;

	if (state->fp - sp < (__u64)state->blob.frame_size &&
	    runtime_part(hotspot_judge_return, call, state->fp + 8) &&
	    !runtime_part(hotspot_judge_return, call, sp))
		state->caller.top = state->fp + 16;
	return 0;
}
RUNTIME_PART(hotspot_leave_linker)

/*
 * How many bytes a stub has taken from SP, given the `lea rsp` ahead. Java 25's check of a class's
 * interfaces fills them only in part, and leaves old words in the rest.
 */
WALK_INLINE __u64 hotspot_stub_room(const struct hotspot_state *state)
{
	bool is_own = state->pc + state->found_at - state->blob.address < state->blob.size;

	return is_own && state->blob.name == HOTSPOT_C1_HELPER_NAME
		       ? HOTSPOT_CODE(__u64, state, state->found_at) >> 32 & 0x7f
		       : 0;
}

/* Sets `caller` for a stub whose frame has no known size. Its `top` stays 0 if none is found. */
WALK_INLINE __u64 hotspot_find_stub_caller(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct walk *walk = &call->walker->walk;
	__u64 sender = hotspot_register(call, HOTSPOT_BCP_REGISTER), next;
	const __u64 first_bytes = hotspot_read_word(call, state->pc - state->blob.offset);

	if (hotspot_is_linker(&state->blob, first_bytes))
		return runtime_part(hotspot_leave_linker, call);
	if (runtime_part(hotspot_try_stub_fp, call))
		return 0;
	if (hotspot_is_compiled_stub(&state->blob, first_bytes)) {
		state->caller.top = walk->sp + state->blob.frame_size;
		return runtime_part(hotspot_correct_compiled, call);
	}
	/* A virtual thread's return barrier is returned to, but has made no call. */
	if (!walk->interrupted && state->code[HOTSPOT_CODE_BEFORE - 5] != 0xe8)
		return 0;
	state->caller.keeps_fp = true;
	next = runtime_part(hotspot_find_landmark, call);
	state->stub_room = next == HOTSPOT_LEA_SP ? hotspot_stub_room(state) : 0;
	runtime_loop(HOTSPOT_MOST_PUSHED, hotspot_try_slot, call);
	/* The adapter from compiled to interpreted code has made room for the arguments. */
	if (next == HOTSPOT_JUMP_TO_INTERPRETER && sender - walk->sp < HOTSPOT_LARGEST_STUB_FRAME)
		state->caller.sp = sender;
	return 0;
}

/* Sets `caller` for a stub. */
WALK_INLINE void hotspot_leave_stub(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct walk *walk = &call->walker->walk;
	__u64 shape = runtime_part(hotspot_find_shape, call);

	if (walk->interrupted && shape - HOTSPOT_BARE < 2)
		hotspot_set_unbuilt(call, shape);
	else if (walk->interrupted && state->blob.name == HOTSPOT_GETTER_NAME)
		hotspot_set_unbuilt(call, HOTSPOT_BARE);
	else if (state->blob.frame_size > 0 && !walk->interrupted)
		state->caller.top = walk->sp + state->blob.frame_size;
	else if (shape != HOTSPOT_ADRIFT)
		hotspot_find_stub_caller(call);
}

/* Whether the interpreter, which was interrupted, has left its frame. If so, it sets `caller`. */
WALK_INLINE bool hotspot_has_left_interpreted(const struct runtime_call *call)
{
	struct hotspot_caller *caller = &hotspot_state_of(call)->caller;
	__u64 shape = runtime_part(hotspot_find_shape, call);

	if (shape < HOTSPOT_ADRIFT)
		return false;
	hotspot_set_unbuilt(call, HOTSPOT_BARE);
	if (shape == HOTSPOT_ADRIFT)
		caller->top = 0;
	caller->sp = shape == HOTSPOT_LEFT_WHOLLY ? call->walker->walk.sp
						  : hotspot_register(call, HOTSPOT_METHOD_REGISTER);
	if (shape != HOTSPOT_LEFT)
		caller->pc = hotspot_register(call, HOTSPOT_BCP_REGISTER);
	return true;
}
