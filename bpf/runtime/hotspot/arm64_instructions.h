/* The arm64 instructions with which HotSpot's generated code branches, and moves SP. */
#pragma once

#include "compiler.h"

#define ARM64_RET 0xd65f03c0U
#define ARM64_MOV_SP_FP 0x910003bfU   /* mov sp, x29 */
#define ARM64_PUSH_RECORD 0xa9bf7bfdU /* stp x29, x30, [sp, -16]! */
#define ARM64_POP_RECORD 0xa8c17bfdU  /* ldp x29, x30, [sp], 16 */
#define ARM64_SP_NUMBER 31

WALK_INLINE __u32 arm64_mov_from_sp(__u32 to)
{
	return 0x910003e0 | to;
}

WALK_INLINE __s64 arm64_signed_field(__u64 instruction, int lowest, int width)
{
	return (__s64)(instruction << (64 - lowest - width)) >> (64 - width);
}

/* Branches, traps and system instructions share a group. Zero is undefined. */
WALK_INLINE bool arm64_may_branch(__u32 instruction)
{
	return (instruction & 0x1c000000) == 0x14000000 || !instruction;
}

WALK_INLINE bool arm64_is_direct_call(__u32 instruction)
{
	return instruction >> 26 == 0x25;
}

/* bl and blr */
WALK_INLINE bool arm64_is_call(__u32 instruction)
{
	return arm64_is_direct_call(instruction) || (instruction & 0xfffffc1f) == 0xd63f0000;
}

WALK_INLINE bool arm64_is_jump(__u32 instruction)
{
	/* b; and b.al, which HotSpot uses too */
	return instruction >> 26 == 0x05 || (instruction & 0xff00001f) == 0x5400000e;
}

WALK_INLINE bool arm64_is_jump_to_register(__u32 instruction)
{
	return (instruction & 0xffbffc1f) == 0xd61f0000;
}

/* b.cond, cbz, cbnz, tbz and tbnz */
WALK_INLINE bool arm64_is_conditional(__u32 instruction)
{
	return (instruction & 0x7c000000) == 0x34000000 ||
	       (instruction >> 24 == 0x54 && !arm64_is_jump(instruction));
}

/* brk, hlt, dcps1 and udf */
WALK_INLINE bool arm64_is_trap(__u32 instruction)
{
	return instruction >> 24 == 0xd4 || !instruction;
}

/* For a call, a jump or a conditional branch that holds its target. */
WALK_INLINE __s64 arm64_branch_distance(__u32 instruction)
{
	if ((instruction & 0x7c000000) == 0x14000000)
		return arm64_signed_field(instruction, 0, 26) * 4;
	if ((instruction & 0x7e000000) == 0x36000000)
		return arm64_signed_field(instruction, 5, 14) * 4;
	return arm64_signed_field(instruction, 5, 19) * 4;
}

/* Whether its target or its base register has SP's number. */
WALK_INLINE bool arm64_may_use_sp(__u32 instruction)
{
	return (instruction & 31) == ARM64_SP_NUMBER || (instruction >> 5 & 31) == ARM64_SP_NUMBER;
}

/* stp or ldp of x29 and x30, at SP */
WALK_INLINE bool arm64_moves_record(__u32 instruction)
{
	return (instruction & 0xfe007fff) == 0xa8007bfd;
}

WALK_INLINE bool arm64_is_load(__u32 instruction)
{
	return instruction >> 22 & 1;
}

/* Where such an instruction has the record, from SP as it was before. */
WALK_INLINE __s64 arm64_record_offset(__u32 instruction)
{
	return arm64_signed_field(instruction, 15, 7) * 8 * (instruction >> 24 & 1);
}

/* add sp, sp, N; or sub */
WALK_INLINE bool arm64_adds_to_sp(__u32 instruction)
{
	return (instruction & 0xbf8003ff) == 0x910003ff;
}

/* Whether SP is set from another register: by add, sub or and. */
WALK_INLINE bool arm64_loses_sp(__u32 instruction)
{
	return !arm64_adds_to_sp(instruction) && ((instruction & 0xbf80001f) == 0x9100001f ||
						  (instruction & 0xbfe0001f) == 0x8b20001f ||
						  (instruction & 0xff80001f) == 0x9200001f);
}

WALK_INLINE __s64 arm64_sp_change(__u32 instruction)
{
	const __u64 vectors_by_opcode = 0x20013000400; /* a hex digit for each */
	const __u32 is_vector = instruction >> 26 & 1;
	__s64 size;

	if (arm64_adds_to_sp(instruction)) {
		size = (__s64)(instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
		return instruction >> 30 & 1 ? -size : size;
	}
	/* stp and ldp, which write the address back */
	if ((instruction & 0x3a8003e0) == 0x288003e0)
		return arm64_signed_field(instruction, 15, 7) *
		       (4 << (instruction >> (31 - is_vector)));
	/* str and ldr, which do */
	if ((instruction & 0x3b2007e0) == 0x380007e0)
		return arm64_signed_field(instruction, 12, 9);
	if ((instruction & 0xbfa003e0) != 0x0c8003e0)
		return 0;
	/* st1 and ld1 of one to four vectors. By a register, HotSpot only ever steps down. */
	size = (vectors_by_opcode >> (instruction >> 12 & 15) * 4 & 15) * 8
	       << (instruction >> 30 & 1);
	return (instruction >> 16 & 31) == 31 ? size : -size;
}
