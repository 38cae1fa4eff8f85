/*
 * V8's tables from offsets in bytecode or machine code to positions. A position is a place in the
 * source, and the inlined call in whose source that is.
 */
#pragma once

#include "runtime/v8/heap.h"

/* Each part is stored plus one, so 0 is an unknown place in the function that was compiled. */
static inline int32_t v8_position_in_source(uint64_t position)
{
	return position & 1 ? -1 : (int32_t)(position >> 1 & 0x3fffffff) - 1;
}

static inline int32_t v8_position_inlining(uint64_t position)
{
	return (int32_t)(position >> 31 & 0xffff) - 1;
}

/* The last position at or before the offset, or 0. False if the table cannot be read. */
bool v8_position_at(struct v8_heap *heap, uint64_t table, int64_t offset, uint64_t *position);
/* The place in the source for an offset in a BytecodeArray's bytecode, or -1. */
int32_t v8_bytecode_position(struct v8_heap *heap, const struct v8_object *bytecode,
			     int64_t offset);
/*
 * The offset in the bytecode for one in baseline code, by that code's table. Below -1 if unknown.
 */
int64_t v8_baseline_offset(struct v8_heap *heap, const struct v8_object *bytecode, uint64_t table,
			   uint32_t offset);
