/* What the x86-64 code ahead does to SP, which tells how much lies on top of a HotSpot frame. */
#pragma once

#include "runtime/hotspot/x86_64_shapes.h"

/* The next instruction ahead that shows what has become of SP. */
enum hotspot_landmark {
	HOTSPOT_NO_LANDMARK,
	HOTSPOT_SUB_SP = 0xec8148,
	HOTSPOT_ADD_SP = 0xc48148,
	HOTSPOT_SMALL_IMMEDIATE = 0x200,      /* in either of those */
	HOTSPOT_LEA_SP = 0x24648d48,	      /* lea rsp, [rsp + N] */
	HOTSPOT_JUMP_TO_INTERPRETER = 0xe1ff, /* jmp rcx, which ends an adapter */
	HOTSPOT_POP_SP = 0x5c,		      /* which ends indexOf */
};

/* The byte of `pop rsp` is common, so it must follow `sub rbx, rdi`, or that and `shr ebx, 1`. */
WALK_INLINE bool hotspot_ends_search(const struct hotspot_state *state, __u32 offset)
{
	__u32 bytes = RUNTIME_FIELD(__u32, state->code + HOTSPOT_CODE_BEFORE - 3, offset,
				    HOTSPOT_CODE_AFTER);

	return bytes == 0x5cdf2b48 || bytes == 0x5cebd1df || bytes == 0x5c01ebc1;
}

WALK_INLINE long hotspot_try_landmark(__u32 offset, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u32 bytes = HOTSPOT_CODE(__u32, state, offset);
	__u32 found = bytes & 0xffffff & ~HOTSPOT_SMALL_IMMEDIATE;

	if (found != HOTSPOT_SUB_SP && found != HOTSPOT_ADD_SP) {
		if ((__u16)bytes == HOTSPOT_JUMP_TO_INTERPRETER)
			found = HOTSPOT_JUMP_TO_INTERPRETER;
		else if (bytes == HOTSPOT_LEA_SP)
			found = HOTSPOT_LEA_SP;
		else if (hotspot_ends_search(state, offset))
			found = HOTSPOT_POP_SP;
		else
			return 0;
	}
	state->found = found;
	state->found_at = offset;
	return 1;
}
RUNTIME_LOOP_BODY(hotspot_try_landmark)

/* Returns an enum hotspot_landmark, and sets `found_at`. */
WALK_INLINE __u64 hotspot_find_landmark(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);

	state->found = HOTSPOT_NO_LANDMARK;
	runtime_loop(HOTSPOT_CODE_AFTER - 8, hotspot_try_landmark, call);
	return state->found;
}
RUNTIME_PART(hotspot_find_landmark)

/* Java 11 and 17 pack a string's characters with a word pushed, and drop it on two paths. */
#define HOTSPOT_PACKING_FAILS 0xc03306eb /* jmp past the `add`; xor eax, eax */

/* How many bytes the `add rsp, N` ahead drops, unless it is the epilogue's or on a side path. */
WALK_INLINE __u64 hotspot_saved_ahead(const struct hotspot_state *state)
{
	__u64 bytes = HOTSPOT_CODE(__u64, state, state->found_at);
	__u32 before = RUNTIME_FIELD(__u32, state->code + HOTSPOT_CODE_BEFORE - 4, state->found_at,
				     HOTSPOT_CODE_AFTER);
	bool is_small = bytes & HOTSPOT_SMALL_IMMEDIATE;
	__u8 next = bytes >> (is_small ? 32 : 56);

	if (next == 0x5d || before == HOTSPOT_PACKING_FAILS)
		return 0;
	return bytes >> 24 & (is_small ? 0x7f : 0xffff);
}

/* The highest sum is what lies on the stack now, even if the code then pushes something else. */
WALK_INLINE void hotspot_note_drop(struct hotspot_ahead *ahead, __s32 bytes)
{
	ahead->dropped += bytes;
	if (ahead->dropped > ahead->most_dropped)
		ahead->most_dropped = ahead->dropped;
}

#define HOTSPOT_ONE_WORD (8 << 24 | HOTSPOT_SMALL_IMMEDIATE) /* in a landmark */
#define HOTSPOT_SET_PRECISION 0x242cd9			     /* fldcw [rsp] */

WALK_INLINE long hotspot_follow_x87(__u32 offset, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u32 bytes = HOTSPOT_CODE(__u32, state, offset);

	if (bytes == (HOTSPOT_SUB_SP | HOTSPOT_ONE_WORD))
		hotspot_note_drop(&state->ahead, -8);
	else if (bytes == (HOTSPOT_ADD_SP | HOTSPOT_ONE_WORD))
		hotspot_note_drop(&state->ahead, 8);
	else if ((bytes & 0xffffff) == HOTSPOT_SET_PRECISION)
		state->ahead.uses_x87 = true;
	return 0;
}
RUNTIME_LOOP_BODY(hotspot_follow_x87)

/* How many instructions are followed. */
#define HOTSPOT_MOST_PUSHES 28

/* The length of a ModRM byte, with the index byte and the displacement that it asks for. */
WALK_INLINE __u64 hotspot_operand_length(const struct runtime_call *call, __u64 bytes)
{
	__u64 mode = bytes >> 6 & 3, has_index = (bytes & 7) == 4;

	(void)call;
	if (mode == 3)
		return 1;
	if (mode == 2 || (!mode && (bytes >> has_index * 8 & 7) == 5))
		return 5 + has_index;
	return 1 + has_index + mode;
}
RUNTIME_PART_OF_WORD(hotspot_operand_length)

/*
 * The length of an instruction that leaves SP alone, or 0 if it is not known. These are the ones
 * that lie between a push and its pop: around a call, in the search of a class's interfaces, in the
 * check of an array copy's types, and in ZGC's barrier for a store. No branch is taken.
 */
WALK_INLINE __u64 hotspot_passed_length(const struct runtime_call *call, __u64 bytes)
{
	__u64 has_prefix = (bytes & 0xf0) == 0x40, target = bytes & 0xff00ff;
	__u8 opcode = bytes >> has_prefix * 8;
	bool has_number, sets_sp;

	if (opcode == 0xe8)
		return 5;
	if ((bytes & 0xffffff) == 0xaf48f2) /* repne scasq */
		return 3;
	if ((bytes & 0xfffff8ff) == 0xb10f48f0) /* lock cmpxchg */
		return 4 + runtime_part(hotspot_operand_length, call, bytes >> 32);
	if ((bytes & 0xf0ff) == 0x800f) /* a conditional branch */
		return 6;
	if ((opcode & 0xf8) == 0xb8) /* mov of a number */
		return has_prefix + ((bytes & 0xf8) == 0x48 ? 9 : 5);
	has_number = opcode == 0x83 || opcode == 0xc1;
	/* add, xor, cmp, mov and lea; or arithmetic with a small number, test and the other mov */
	if (opcode == 0x03 || opcode == 0x33 || opcode == 0x3b || opcode == 0x8b || opcode == 0x8d)
		sets_sp = (target & 0x3800fc) == 0x200048;
	else if (has_number || opcode == 0x85 || opcode == 0x89)
		sets_sp = (target & 0xc700f9) == 0xc40048;
	else
		return 0;
	if (sets_sp)
		return 0;
	return has_prefix + 1 + has_number +
	       runtime_part(hotspot_operand_length, call, bytes >> (has_prefix + 1) * 8);
}
RUNTIME_PART_OF_WORD(hotspot_passed_length)

/* Follows pushes and pops from `found_at`, and adds them up in `ahead`. */
WALK_INLINE long hotspot_follow_push(__u32 index, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	__u64 bytes = HOTSPOT_CODE(__u64, state, state->found_at);
	__u64 passed = runtime_part(hotspot_passed_length, call, bytes);
	__u64 has_prefix = (__u8)bytes == 0x41;
	__u8 opcode = bytes >> has_prefix * 8;

	(void)index;
	if (state->found_at >= HOTSPOT_CODE_AFTER)
		return 1;
	if (passed) {
		state->found_at += passed;
		return 0;
	}
	if ((opcode & 0xf0) != 0x50 || (bytes & 0xf7) == 0x55)
		return 1;
	hotspot_note_drop(&state->ahead, opcode & 8 ? 8 : -8);
	state->found_at += 1 + has_prefix;
	return 0;
}
RUNTIME_LOOP_BODY(hotspot_follow_push)

/*
 * How many bytes the code pops, from `start` bytes ahead. They lie on top of the frame, as the
 * arguments of a stub or as saved registers.
 */
WALK_INLINE __u64 hotspot_count_pushed(const struct runtime_call *call, __u64 start)
{
	struct hotspot_state *state = hotspot_state_of(call);

	state->ahead = (struct hotspot_ahead){ 0 };
	state->found_at = start;
	runtime_loop(HOTSPOT_MOST_PUSHES, hotspot_follow_push, call);
	return state->ahead.most_dropped;
}

/*
 * How many bytes a method has taken from SP beyond its frame. `next` is the landmark ahead. One
 * `add rsp` usually gives them all back. But Java 8 puts the x87 code of Math.pow and exp inside a
 * method, and that takes up to three words, one at a time.
 */
WALK_INLINE __u64 hotspot_count_room(const struct runtime_call *call, __u64 next)
{
	struct hotspot_state *state = hotspot_state_of(call);

	state->ahead = (struct hotspot_ahead){ 0 };
	if (HOTSPOT_CODE(__u32, state, state->found_at) == (next | HOTSPOT_ONE_WORD))
		runtime_loop(HOTSPOT_CODE_AFTER - 8, hotspot_follow_x87, call);
	if (state->ahead.uses_x87)
		return state->ahead.most_dropped;
	return next == HOTSPOT_ADD_SP ? hotspot_saved_ahead(state) : 0;
}
RUNTIME_PART_OF_WORD(hotspot_count_room)

/*
 * The same, with the words that are popped after the `add rsp`, as when ZGC's barrier has returned.
 * This is apart from the above, since the kernel lets calls nest only eight deep.
 */
WALK_INLINE __u64 hotspot_count_room_and_pushed(const struct runtime_call *call, __u64 next)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const __u64 room = runtime_part(hotspot_count_room, call, next);
	const bool is_small = HOTSPOT_CODE(__u32, state, state->found_at) & HOTSPOT_SMALL_IMMEDIATE;

	if (!room || next != HOTSPOT_ADD_SP || state->ahead.uses_x87)
		return room;
	return room + hotspot_count_pushed(call, state->found_at + (is_small ? 4 : 7));
}
