/*
 * Tells from the instructions at a leaf whether it has a frame.
 *
 * WebAssembly's code has no object that says where its prologue ends. Nor does a return address on
 * top of the stack prove anything: a frame's unused slots hold those of earlier calls. But V8 opens
 * and closes these frames with a few fixed sequences.
 */
#pragma once

#include "runtime/v8/contract.h"
#include "walk.h"

enum v8_frame_stage {
	V8_STAGE_BODY,	    /* no sign that the frame is another's */
	V8_STAGE_UNCLEAR,   /* the frame may be the caller's, whose address is not at hand */
	V8_STAGE_NO_FRAME,  /* the return address is on top of the stack, or in the link register */
	V8_STAGE_FP_PUSHED, /* it is the second word on the stack */
};

/* x86-64's instructions, as little-endian numbers. */
enum {
	V8_X86_PUSH_BYTE = 0x6a,
	V8_X86_POP_FP = 0x5d,
	V8_X86_RETURN = 0xc3,
	V8_X86_RETURN_AND_POP = 0xc2,
	V8_X86_CALL = 0xe8,
	V8_X86_JUMP = 0xe9,
	V8_X86_FAR_JUMP = 0x25ff,      /* jmp [rip + n] */
	V8_X86_SET_FP = 0xe58948,      /* mov rbp, rsp */
	V8_X86_RELOAD_FP = 0x006d8b48, /* mov rbp, [rbp] */
	V8_X86_SET_R12 = 0xbc41,       /* mov r12d, n */
	V8_X86_CLEAR_R12 = 0xe43145,   /* xor r12d, r12d; bit 9 is set in its other encoding */
	V8_X86_SET_R10 = 0xba49,       /* mov r10, n */
	V8_X86_JUMP_BY_R10 = 0x24ff41, /* jmp [r10 + 8 * index] */
};

#define V8_X86_OPEN_FRAME (0x55 | (__u32)V8_X86_SET_FP << 8) /* push rbp, first */

/* Some of arm64's. */
#define V8_ARM64_RETURN 0xd65f03c0
#define V8_ARM64_POP_FRAME 0xa8c17bfd	     /* ldp fp, lr, [sp], #16 */
#define V8_ARM64_RELOAD_FRAME 0xa9407bbd     /* ldp fp, lr, [fp] */
#define V8_ARM64_SET_X16 0xd2800010	     /* movz x16, #0 */
#define V8_ARM64_PUSH_X16 0xa9bf43e0	     /* stp x0, x16, [sp, #-16]! */
#define V8_ARM64_FAR_JUMP 0xd61f020058000050 /* ldr x16, pc + 8; br x16 */
#define V8_ARM64_JUMP_BY_X16 0xd61f0200

WALK_INLINE bool v8_starts_with(__u64 code, __u64 bytes, int count)
{
	return (code ^ bytes) << (64 - 8 * count) == 0;
}

/* How far the direct jump at the start of `code` goes; 0 if there is none. */
WALK_INLINE __s64 v8_jump_distance(__u64 code)
{
	if (WALK_ARM64)
		return (__u32)code >> 26 == 5 ? (__s32)((__u32)code << 6) >> 4 : 0;
	return (__u8)code == V8_X86_JUMP ? (__s64)(__s32)(code >> 8) + 5 : 0;
}

/* A slot of the table that leads to built-ins, and to functions that a direct jump cannot reach. */
WALK_INLINE bool v8_is_far_jump(__u64 code)
{
	if (WALK_ARM64)
		return code == V8_ARM64_FAR_JUMP || (__u32)code == V8_ARM64_JUMP_BY_X16;
	return v8_starts_with(code, V8_X86_FAR_JUMP, 2);
}

/* Baseline code may start by putting its number in r12, and calling a built-in for its frame. */
WALK_INLINE bool v8_x86_calls_for_frame(__u64 code)
{
	return (v8_starts_with(code, V8_X86_SET_R12, 2) && (__u8)(code >> 48) == V8_X86_CALL) ||
	       (v8_starts_with(code & ~0x200ULL, V8_X86_CLEAR_R12, 3) &&
		(__u8)(code >> 24) == V8_X86_CALL);
}

/* An indirect tail call. A switch jumps to r10, or through a table that `lea` has put there. */
WALK_INLINE bool v8_x86_is_tail_call(const struct v8_code_window *code)
{
	const __u64 next = code->after[0];

	if (v8_starts_with(next, V8_X86_SET_R10, 2))
		return v8_starts_with(code->after[1] >> 16, V8_X86_JUMP_BY_R10, 3);
	if (v8_starts_with(next, V8_X86_JUMP_BY_R10, 3))
		return code->before[0] >> 48 == V8_X86_SET_R10;
	/* jmp rax to rdi; jmp r8 to r15 */
	return (next & 0xf8ff) == 0xe0ff ||
	       ((next & 0xf8ffff) == 0xe0ff41 && !v8_starts_with(next, 0xe2ff41, 3));
}

WALK_INLINE enum v8_frame_stage v8_x86_stage(const struct v8_code_window *code)
{
	const __u64 last = code->before[1], next = code->after[0];

	if (v8_starts_with(next, V8_X86_SET_FP, 3))
		return V8_STAGE_FP_PUSHED;
	if ((__u32)next == V8_X86_OPEN_FRAME || (__u8)next == V8_X86_RETURN ||
	    (__u8)next == V8_X86_RETURN_AND_POP || v8_x86_calls_for_frame(next) ||
	    v8_x86_calls_for_frame(last >> 16 | next << 48) ||
	    v8_x86_calls_for_frame(last >> 40 | next << 24) || v8_x86_is_tail_call(code))
		return V8_STAGE_NO_FRAME;
	/* A tail call of optimized code restores the frame pointer before the stack pointer. */
	return last >> 32 == V8_X86_RELOAD_FP ? V8_STAGE_UNCLEAR : V8_STAGE_BODY;
}

/* Whether either of two instructions is `add fp, sp, #n`, which ends a prologue. */
WALK_INLINE bool v8_arm64_sets_fp(__u64 pair)
{
	return (pair & 0xffc003ff) == 0x910003fd || (pair >> 32 & 0xffc003ff) == 0x910003fd;
}

/* Whether one of the last four instructions has closed the frame, with no jump since. */
WALK_INLINE bool v8_arm64_has_closed_frame(const struct v8_code_window *code)
{
	for (int i = 3; i >= 0; i--) {
		const __u32 instruction = code->before[i / 2] >> i % 2 * 32;

		if (instruction == V8_ARM64_POP_FRAME || instruction == V8_ARM64_RELOAD_FRAME)
			return true;
		/* `br` and `ret` share their first byte. */
		if (v8_jump_distance(instruction) || instruction >> 24 == V8_ARM64_RETURN >> 24)
			break;
	}
	return false;
}

WALK_INLINE enum v8_frame_stage v8_arm64_stage(const struct v8_code_window *code)
{
	if ((__u32)code->after[0] == V8_ARM64_RETURN || v8_arm64_has_closed_frame(code) ||
	    v8_arm64_sets_fp(code->after[0]) || v8_arm64_sets_fp(code->after[1]))
		return V8_STAGE_NO_FRAME;
	return V8_STAGE_BODY;
}

/* The leaf is about to run the first instruction of `after`. */
WALK_INLINE enum v8_frame_stage v8_frame_stage(const struct v8_code_window *code)
{
	return WALK_ARM64 ? v8_arm64_stage(code) : v8_x86_stage(code);
}

/*
 * For a frame that holds nothing but its record: the word that gives its type, or 0. Either the
 * code at `next` is about to push that word, or it is left over `below` the stack pointer.
 */
WALK_INLINE __u64 v8_marker_of_empty_frame(const struct walk *walk, __u32 next, __u64 below)
{
	if (!WALK_ARM64) {
		if ((__u8)next == V8_X86_PUSH_BYTE)
			return (__u8)(next >> 8);
		return (__u8)next == V8_X86_POP_FP ? below : 0;
	}
	if ((next & 0xffe0001f) == V8_ARM64_SET_X16)
		return (__u16)(next >> 5);
	if ((next & 0xffffffe0) == V8_ARM64_PUSH_X16)
		return walk->registers.general[16];
	return next == V8_ARM64_POP_FRAME ? below : 0;
}
