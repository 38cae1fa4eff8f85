/* The x86-64 instructions around which a HotSpot frame is not whole, and what is there instead. */
#pragma once

#include "runtime/hotspot/state.h"

/* What is on top of the stack. */
enum hotspot_shape {
	HOTSPOT_UNTOLD,
	HOTSPOT_BARE,	    /* the return address */
	HOTSPOT_FP_PUSHED,  /* the caller's rbp, and then the return address */
	HOTSPOT_FP_UNSAVED, /* the whole frame, except that rbp is not in it yet */
	HOTSPOT_ONE_PUSHED, /* a word, and then the whole frame */
	HOTSPOT_CALLING,    /* the same, if that word is a return address into this method */
	HOTSPOT_ADRIFT,	    /* nothing that leads to the caller */
	/* The interpreter has left its frame. */
	HOTSPOT_LEFT,	     /* the return address; the caller's SP is in rbx */
	HOTSPOT_LEFT_POPPED, /* the same, but the return address is in r13 */
	HOTSPOT_LEFT_WHOLLY, /* the caller's frame; the return address is in r13 */
};

/* Instructions that give the shape away. A zero byte matches any. The first match counts. */
static const struct hotspot_pattern {
	union {
		char text[24];
		__u64 words[3];
	};
	__s32 before; /* how far they start before the current instruction */
	__u32 shape;
} hotspot_patterns[] = {
	/* leave; pop r13; mov rsp, rbx; from 21, a check for virtual threads; jmp r13 */
	{ { "\xc9\x41\xc6\x87" }, 1, HOTSPOT_LEFT },
	{ { "\x41\x5d\x48\x8b\xe3" }, 0, HOTSPOT_LEFT },
	{ { "\x41\x5d\x48\x8b\xe3" }, 2, HOTSPOT_LEFT_POPPED },
	{ { "\x41\x5d\x48\x8b\xe3" }, 5, HOTSPOT_LEFT_WHOLLY },
	{ { "\x48\x8b\xe3\x49\x3b\xa7" }, 10, HOTSPOT_LEFT_WHOLLY },
	{ { "\x48\x8b\xe3\x49\x3b\xa7" }, 12, HOTSPOT_LEFT_WHOLLY },
	{ { "\x41\xff\xe5" }, 0, HOTSPOT_LEFT_WHOLLY },
	/* The same for a native method: leave; pop rdi; mov rsp, r11; jmp rdi */
	{ { "\xc9\x5f\x49\x8b\xe3" }, 1, HOTSPOT_ADRIFT },
	{ { "\xc9\x5f\x49\x8b\xe3" }, 2, HOTSPOT_ADRIFT },
	{ { "\xc9\x5f\x49\x8b\xe3" }, 5, HOTSPOT_ADRIFT },
	/* push rbp; mov rbp, rsp, if there is a frame pointer; sub rsp, N */
	{ { "\x55\x48\x8b\xec" }, 0, HOTSPOT_BARE },
	{ { "\x55\x48\x8b\xec" }, 1, HOTSPOT_FP_PUSHED },
	{ { "\x55\x48\x8b\xec" }, 4, HOTSPOT_FP_PUSHED },
	{ { "\x55\x48\x83\xec" }, 1, HOTSPOT_FP_PUSHED },
	{ { "\x55\x48\x81\xec" }, 1, HOTSPOT_FP_PUSHED },
	/* sub rsp, N; mov [rsp + N - 8], rbp */
	{ { "\x48\x81\xec\0\0\0\0\x48\x89\x6c\x24" }, 7, HOTSPOT_FP_UNSAVED },
	{ { "\x48\x81\xec\0\0\0\0\x48\x89\xac\x24" }, 7, HOTSPOT_FP_UNSAVED },
	{ { "\x48\x81\xec\0\0\0\0\x48\x89\x2c\x24" }, 7, HOTSPOT_FP_UNSAVED },
	/*
	 * A number is too large to convert: movss [rsp], xmm; call; pop the result. If that goes to
	 * rbp, it looks like the epilogue below.
	 */
	{ { "\x11\0\x24\xe8\0\0\0\0\x5d" }, 8, HOTSPOT_ONE_PUSHED },
	/* add rsp, N; pop rbp; a safepoint poll; ret, or a jump to the handler of an exception */
	{ { "\x5d" }, 0, HOTSPOT_FP_PUSHED },
	{ { "\xc3" }, 0, HOTSPOT_BARE },
	{ { "\x48\x83\xc4\0\x5d" }, 5, HOTSPOT_BARE },
	{ { "\x48\x81\xc4\0\0\0\0\x5d" }, 8, HOTSPOT_BARE },
	/* A stub that has resolved a call: pop rbp; jmp rax */
	{ { "\x5d\xff\xe0" }, 1, HOTSPOT_BARE },
	/* A stub that passes an exception on: pop rbp; pop rdx; jmp handler */
	{ { "\x5d\x5a" }, 1, HOTSPOT_BARE },
	{ { "\x5d\x5a\x41\xff" }, 2, HOTSPOT_ADRIFT },
	{ { "\x5d\x5a\xff" }, 2, HOTSPOT_ADRIFT },
	/* From 17, the poll is: cmp rsp, [r15 + N]; ja slow */
	{ { "\x5d\x49\x3b\xa7\0\0\0\0\x0f\x87" }, 1, HOTSPOT_BARE },
	{ { "\x5d\x49\x3b\x67\0\x0f\x87" }, 1, HOTSPOT_BARE },
	{ { "\x0f\x87\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	/*
	 * A method that may use the stack's reserve, as locks do, first checks whether it has:
	 * pop rbp; cmp rsp, [r15 + N]; jb poll. So its poll does not follow the `pop`.
	 */
	{ { "\x5d\x49\x3b\xa7\0\0\0\0\x0f\x82" }, 8, HOTSPOT_BARE },
	{ { "\x49\x3b\xa7\0\0\0\0\x0f\x87\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	{ { "\x49\x3b\x67\0\x0f\x87\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	/* Before 17, the poll is: mov r10, page; test [r10], eax. Or: test [rip + N], eax */
	{ { "\x4d\x8b\x97\0\0\0\0\x41\x85\x02\xc3" }, 0, HOTSPOT_BARE },
	{ { "\x49\xba\0\0\0\0\0\0\0\0\x41\x85\x02\xc3" }, 0, HOTSPOT_BARE },
	{ { "\x41\x85\x02\xc3" }, 0, HOTSPOT_BARE },
	{ { "\x85\x05\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	/* Its slow path: mov r10, address; mov [r15 + N], r10; jmp handler */
	{ { "\xba\0\0\0\0\0\0\0\0\x4d\x89\x97\0\0\0\0\xe9" }, -1, HOTSPOT_BARE },
	{ { "\xba\0\0\0\0\0\0\0\0\x4d\x89\x97\0\0\0\0\xe9" }, 9, HOTSPOT_BARE },
	{ { "\xba\0\0\0\0\0\0\0\0\x4d\x89\x97\0\0\0\0\xe9" }, 16, HOTSPOT_BARE },
	/* A native method's wrapper ends: leave; cmp [r15 + 8], 0; jne exception; ret */
	{ { "\xc9\x49\0\x7f\x08" }, 1, HOTSPOT_BARE },
	{ { "\x0f\x85\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	/* On 25 a poll follows that `leave`: test [r15 + N], 1; jz */
	{ { "\xc9\x41\xf6\x47\0\x01\x74" }, 1, HOTSPOT_BARE },
	{ { "\xc9\x41\xf6\x47\0\x01\x74" }, 6, HOTSPOT_BARE },
	{ { "\x49\x83\x7f\x08\0\x0f\x85\0\0\0\0\xc3" }, 0, HOTSPOT_BARE },
	/* Adapters move the return address: pop rax; mov r13, rsp; sub rsp, N; mov [rsp], rax */
	{ { "\x58\x4c\x8b\xec\x48" }, 1, HOTSPOT_ADRIFT },
	{ { "\x58\x4c\x8b\xec\x48" }, 4, HOTSPOT_ADRIFT },
	{ { "\x58\x4c\x8b\xec\x48\x83\xec" }, 8, HOTSPOT_ADRIFT },
	/* Or: pop rax; sub rsp, N; push rax. Or: and rsp, -16; push rax */
	{ { "\x58\x48\x83\xec\0\x50" }, 1, HOTSPOT_ADRIFT },
	{ { "\x58\x48\x83\xec\0\x50" }, 5, HOTSPOT_ADRIFT },
	{ { "\x48\x83\xe4\xf0\x50" }, 0, HOTSPOT_ADRIFT },
	{ { "\x48\x83\xe4\xf0\x50" }, 4, HOTSPOT_ADRIFT },
	/* A method calls an interpreted one by a stub of its own: mov rbx, method; jmp adapter */
	{ { "\x48\xbb\0\0\0\0\0\0\0\0\xe9" }, 0, HOTSPOT_CALLING },
	{ { "\x48\xbb\0\0\0\0\0\0\0\0\xe9" }, 10, HOTSPOT_CALLING },
	/* A move between two slots ends: pop [rsp + N] */
	{ { "\x8f\0\x24" }, 0, HOTSPOT_ONE_PUSHED },
	{ { "\x48\x8f\0\x24" }, 0, HOTSPOT_ONE_PUSHED },
};

#define HOTSPOT_PATTERNS (sizeof(hotspot_patterns) / sizeof(*hotspot_patterns))

/* All ones in each byte that is not zero. */
WALK_INLINE __u64 hotspot_byte_mask(__u64 word)
{
	const __u64 low = 0x7f7f7f7f7f7f7f7fULL;

	return ((((word & low) + low) | word) >> 7 & 0x0101010101010101ULL) * 0xff;
}

#define HOTSPOT_CODE(type, state, offset) \
	RUNTIME_FIELD(type, (state)->code + HOTSPOT_CODE_BEFORE, offset, HOTSPOT_CODE_AFTER)

WALK_INLINE long hotspot_try_pattern(__u32 index, const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_pattern *pattern;
	__u64 row = index, differences = 0, at;

	OPAQUE(row);
	if (row >= HOTSPOT_PATTERNS)
		return 1;
	pattern = &hotspot_patterns[row];
	at = HOTSPOT_CODE_BEFORE - pattern->before;
	for (__u64 i = 0; i < 3; i++)
		differences |=
			(RUNTIME_FIELD(__u64, state->code, at + i * 8, 64) ^ pattern->words[i]) &
			hotspot_byte_mask(pattern->words[i]);
	if (differences)
		return 0;
	state->found = pattern->shape;
	return 1;
}
RUNTIME_LOOP_BODY(hotspot_try_pattern)

/* Reads the code around the current instruction, and returns an enum hotspot_shape. */
WALK_INLINE __u64 hotspot_find_shape(const struct runtime_call *call)
{
	struct hotspot_state *state = hotspot_state_of(call);

	hotspot_read_code(call);
	state->found = HOTSPOT_UNTOLD;
	runtime_loop(HOTSPOT_PATTERNS, hotspot_try_pattern, call);
	return state->found;
}
RUNTIME_PART(hotspot_find_shape)
