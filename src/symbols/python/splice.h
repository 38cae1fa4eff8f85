/* Merges a thread's Python frames into its native stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* What a native frame is to the interpreter. */
enum python_role {
	PYTHON_ROLE_NONE,
	PYTHON_ROLE_INLINED,  /* into the frame before it */
	PYTHON_ROLE_EVAL,     /* the eval loop */
	PYTHON_ROLE_HANDLER,  /* the eval loop's current instruction, as a function */
	PYTHON_ROLE_GREENLET, /* may be where a chain of Python frames starts afresh */
};

struct python_stacks {
	const uint8_t *roles; /* enum python_role, of the native frames, root first */
	size_t role_count;
	bool whole;	       /* the native stack reached its root */
	const uint64_t *words; /* as include/python.h has them, leaf first */
	size_t word_count;
};

struct python_step {
	uint32_t index; /* into `words` or `roles` */
	bool python;
};

typedef ARRAY(struct python_step) python_step_list;

/* Replaces `steps` with the one stack, root first. Returns whether that reaches its root. */
bool python_splice(const struct python_stacks *stacks, python_step_list *steps);
