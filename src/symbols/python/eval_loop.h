/* Tells which native frames are CPython's eval loop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "elf/binary.h"

/* Of file offsets. */
struct python_range {
	uint64_t start;
	uint64_t size;
};

/* The loop itself, or a part that the compiler moved away from it and that shares its frame. */
bool python_is_eval_name(const char *function);
/* An instruction's handler in a tail-calling interpreter. The loop's frame lies below it. */
bool python_is_handler_name(const char *function);

/* Finds the loop's cold part without its symbol. Empty if there is none, or no interpreter. */
struct python_range python_find_cold_part(struct binary *binary);
