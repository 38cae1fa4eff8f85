/*
 * Finds the call that has led to a leaf without a frame. Its place in the caller's code tells which
 * inlined functions lie between.
 */
#pragma once

#include "runtime/v8/state.h"

#define V8_X86_REGISTERS 16

WALK_INLINE void v8_read_place(const struct runtime_call *call, struct v8_place *place,
			       __u64 address)
{
	struct v8_state *v8 = v8_state_of(call);

	runtime_read(call, &v8->code, sizeof(v8->code), v8_code_window_start(address));
	place->address = address;
	place->check = v8_code_check(&v8->code);
}

/* Whether these eight bytes of x86-64 code end in one of the forms of call that V8 emits. */
WALK_INLINE bool v8_ends_in_call(__u64 code)
{
	const __u64 mask = 0x38ff, indirect = 0x10ff, from_roots = 0x95ff41;
	/* Data often ends in a pointer, which may have any byte, and then two zeros. */
	const bool ends_in_pointer = !(code >> 48) || !(__u16)(code >> 40);

	return ((__u8)(code >> 24) == 0xe8 && !ends_in_pointer) ||
	       (code >> 48 & mask) == indirect || (code >> 40 & mask) == indirect ||
	       (code >> 8 & 0xffffff) == from_roots;
}

/* Tries a register and, after the last, the stack's second word. */
WALK_INLINE long v8_try_moved_return(__u32 index, const struct runtime_call *call)
{
	struct v8_state *v8 = v8_state_of(call);
	const __u64 *registers = call->walker->walk.registers.general;
	const __u64 value = index < V8_X86_REGISTERS
				    ? registers[bounded_index(index, V8_X86_REGISTERS)]
				    : v8->stack_top[1];

	/* A small integer has only its high half. */
	if (!(__u32)value || value == v8->moved_return ||
	    !v8_ends_in_call(runtime_read_word(call, value - sizeof(value))))
		return 0;
	v8->moved_return = v8->moved_return ? 0 : value;
	return !v8->moved_return;
}
RUNTIME_LOOP_BODY(v8_try_moved_return)

/*
 * A built-in that adds or drops arguments keeps its return address in a register meanwhile. Another
 * may still hold that of an earlier call, so this gives 0 unless there is just one.
 */
WALK_INLINE __u64 v8_find_moved_return(const struct runtime_call *call)
{
	v8_state_of(call)->moved_return = 0;
	runtime_loop(V8_X86_REGISTERS + 1, v8_try_moved_return, call);
	return v8_state_of(call)->moved_return;
}
RUNTIME_PART(v8_find_moved_return)

/* For a leaf in a built-in: whether it returns to another, such as the interpreter. */
WALK_INLINE bool v8_is_in_builtins(const struct runtime_call *call, __u64 address)
{
	const __u64 builtins = v8_layout_of(call)->builtins_size;

	return address - call->walker->walk.registers.pc + builtins < 2 * builtins;
}

/* Where the leaf would return to if it had no frame. User space decides whether that is so. */
WALK_INLINE void v8_guess_call(const struct runtime_call *call, __u64 fp, bool in_builtin)
{
	const struct walk *walk = &call->walker->walk;
	struct v8_state *v8 = v8_state_of(call);
	__u64 address = walk->registers.general[UNWIND_ARM64_LR] & walk->code_mask;

	if (!WALK_ARM64) {
		if (!walk_read(runtime_stack(call), walk->sp, v8->stack_top, sizeof(v8->stack_top)))
			return;
		/* A prologue pushes the frame pointer one instruction before it changes it. */
		address = v8->stack_top[0] == fp ? v8->stack_top[1] : v8->stack_top[0];
	}
	/* The interpreter's frame says where it is. */
	if (in_builtin && v8_is_in_builtins(call, address))
		return;
	v8_read_place(call, &v8->site.call, address - 1);
	if (WALK_ARM64 || v8_ends_in_call(v8->code.before[1]))
		return;
	v8->site.call = (struct v8_place){ 0 };
	address = in_builtin ? runtime_part(v8_find_moved_return, call) : 0;
	if (address && !v8_is_in_builtins(call, address))
		v8_read_place(call, &v8->site.call, address - 1);
}
