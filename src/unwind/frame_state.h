/* The shape of a function's frame at one instruction, as its code has built it. */
#pragma once

#include "unwind/instruction.h"

#define HEIGHT_UNKNOWN INT32_MIN

/* All three distances are down from the CFA. */
struct frame_state {
	int32_t height;	  /* to SP. Unknown only while FP points at where it is saved. */
	int32_t fp_saved; /* 0 while the register has the caller's value */
	int32_t lr_saved; /* likewise */
};

struct frame_state frame_state_at_entry(const struct unwind_abi *abi);
/* Applies an instruction. False if the frame cannot be followed past it. */
bool frame_state_apply(struct frame_state *state, const struct unwind_abi *abi,
		       const struct instruction *instruction);
struct unwind_rule frame_state_rule(const struct frame_state *state, const struct unwind_abi *abi);
