/* Recognises CPython in an executable or a library, whatever the file is called. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "elf/layout.h"
#include "python.h"

#define PYTHON_EVAL_SYMBOL "_PyEval_EvalFrameDefault"

enum python_support {
	PYTHON_ABSENT,
	PYTHON_UNSUPPORTED,
	PYTHON_SUPPORTED,
};

struct python_interpreter {
	enum python_support support;
	char version[48];    /* "3.11.2", "3.9", "3.14.0 free-threaded", "older than 3.8" */
	const char *problem; /* why it is unsupported; a constant */

	/* The rest is set only if it is supported. */
	uint64_t eval_offset;	   /* of the eval loop, in the file */
	uint64_t runtime_distance; /* from the eval loop to _PyRuntime, in memory */
	struct python_layout layout;
};

/* A few small reads at most. False is certain; true is likely. */
bool python_may_be_in(const struct elf_layout *layout);
/* Whether the file is large enough to be worth opening. */
bool python_may_fit_in(const struct binary *binary);

struct python_interpreter python_interpreter_identify(struct binary *binary);

/* Fills `process` if this mapping of the interpreter's file is the one that holds its eval loop. */
bool python_interpreter_locate(const struct python_interpreter *interpreter, uint64_t start,
			       uint64_t size, uint64_t offset, struct python_process *process);

/* One line on what a profile of it will show, for the caller to free. Not for PYTHON_ABSENT. */
char *python_interpreter_describe(const struct python_interpreter *interpreter);
