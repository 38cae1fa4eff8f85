/*
 * Which functions run at an address of V8's generated code, inlined ones too, and where they stand.
 */
#pragma once

#include "runtime/v8/code.h"

/*
 * Gives the functions that run at the address of optimized code, innermost first. `is_call` says
 * that the address is the last byte of a call.
 */
bool v8_code_calls(struct v8_heap *heap, const struct v8_code *code, bool is_call,
		   v8_call_list *calls);
/* The position in the source of the function, for the address of its baseline code; or -1. */
int32_t v8_baseline_position(struct v8_heap *heap, const struct v8_code *code,
			     const struct v8_object *shared);
