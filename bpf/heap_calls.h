/*
 * The allocator call that each thread is in. Allocators call each other and mmap, as `new` calls
 * malloc, so only the outermost call counts. A return is matched to it by the stack pointer.
 *
 * A call can also be left by an exception or longjmp, which no probe sees. So an entry here is
 * believed only while the call's frame still seems to be on the stack.
 */
#pragma once

#include "heap_blocks.h"

/* No allocator uses more stack than this, or makes more calls to itself within one. */
#define LARGEST_ALLOCATOR_STACK (64 << 10)
#define MOST_NESTED_CALLS 64

struct heap_call {
	__u64 sp; /* 0 between calls */
	__u64 return_address;
	__u64 size;
	__u64 result; /* where the block's address will be stored, or 0 */
	__u64 nested;
	/* A resized block leaves the table at once, as another thread may get its address next. */
	__u64 old_address;
	struct heap_block old;
	struct saved_registers start; /* as they were at the function's first instruction */
};

/* By global thread ID. */
SPARSE_MAP(__u32, struct heap_call) heap_calls SEC(".maps");

#if defined(__TARGET_ARCH_x86)
#define PC_OF(saved) ((saved)->ip)

/* `sp` is the stack pointer at the function's start. */
static __always_inline __u64 return_address_of(const struct saved_registers *saved, __u64 sp)
{
	__u64 address = 0;

	user_read(NULL, &address, sizeof(address), sp);
	return address;
}

static __always_inline __u64 register_value(const struct saved_registers *saved, __u64 number)
{
	const __u64 values[] = { saved->ax,  saved->cx,	 saved->dx,  saved->bx,
				 saved->sp,  saved->bp,	 saved->si,  saved->di,
				 saved->r8,  saved->r9,	 saved->r10, saved->r11,
				 saved->r12, saved->r13, saved->r14, saved->r15 };

	OPAQUE(number);
	return values[number & 15];
}

/* Whether a conditional jump with this condition would be taken. */
static __always_inline bool condition_holds(const struct saved_registers *saved, __u32 condition)
{
	__u32 flags = saved->flags, carry = flags & 1, parity = flags >> 2 & 1;
	__u32 zero = flags >> 6 & 1, sign = flags >> 7 & 1, overflow = flags >> 11 & 1;
	__u32 less = sign ^ overflow;
	/* The conditions come in pairs, of which the second is the opposite of the first. */
	__u32 pairs = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		      parity << 5 | less << 6 | (less | zero) << 7;

	return (pairs >> (condition / 2 & 7) ^ condition) & 1;
}

static __always_inline bool call_is_on_stack(const struct heap_call *call,
					     const struct saved_registers *now)
{
	return return_address_of(NULL, call->sp) == call->return_address;
}
#else
#define PC_OF(saved) ((saved)->pc)

static __always_inline __u64 return_address_of(const struct saved_registers *saved, __u64 sp)
{
	return saved->x[30];
}

/* The operands are arguments, and a probe is always on the return itself. */
#define register_value(saved, number) registers_argument(saved, (number) + 1)
#define condition_holds(saved, condition) true

#define LARGEST_ALLOCATOR_CODE (4 << 20)
#define MOST_ALLOCATOR_FRAMES 16

/* Whether the chain of frame records from `fp` reaches `top` without passing `return_address`. */
__noinline int frames_lack(__u64 fp, __u64 top, __u64 return_address)
{
	for (int i = 0; i < MOST_ALLOCATOR_FRAMES && fp < top; i++) {
		__u64 record[2] = { 0 };

		user_read(NULL, record, sizeof(record), fp);
		/* The high bits may hold a signature. */
		if (!record[0] || (__u32)record[1] == (__u32)return_address)
			return false;
		fp = record[0];
	}
	return fp >= top;
}

/*
 * Here no fixed place holds the return address, but the chain of frame records leads to it. An
 * allocator may keep no such records, so a call that comes from its own code is believed too.
 */
static __always_inline bool call_is_on_stack(const struct heap_call *call,
					     const struct saved_registers *now)
{
	__u64 caller = now->x[30];

	return caller == call->return_address ||
	       caller - call->start.pc + LARGEST_ALLOCATOR_CODE < 2 * LARGEST_ALLOCATOR_CODE ||
	       !frames_lack(now->x[29], call->sp, call->return_address);
}
#endif

static __always_inline struct heap_call *call_find(void)
{
	__u32 tid = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&heap_calls, &tid);
}

static __always_inline struct heap_call *call_add(void)
{
	__u32 tid = bpf_get_current_pid_tgid();
	const void *zeros = array_at(&heap_zeros, 0);

	if (!zeros || (int)bpf_map_update_elem(&heap_calls, &tid, zeros, BPF_NOEXIST))
		atomic_add(&control.unfollowed, 1);
	return call_find();
}

/* Whether code with these registers and this stack pointer was called by the allocator. */
static __always_inline bool call_encloses(struct heap_call *call, const struct saved_registers *now,
					  __u64 sp)
{
	return call->sp - sp - 1 < LARGEST_ALLOCATOR_STACK && call_is_on_stack(call, now) &&
	       call->nested++ < MOST_NESTED_CALLS;
}

/* What became of the block that such a call was resizing is not known, so it is no leak. */
static __always_inline void call_abandon(struct heap_call *call)
{
	struct heap_tally *tally = heap_tally();

	block_release(call->old);
	call->old.site = call->sp = 0;
	if (tally)
		atomic_add(&tally->missed_returns, 1);
}

__noinline int call_forget(__u32 tid)
{
	struct heap_call *call = bpf_map_lookup_elem(&heap_calls, &tid);

	if (call) {
		block_release(call->old);
		bpf_map_delete_elem(&heap_calls, &tid);
	}
	return 0;
}
