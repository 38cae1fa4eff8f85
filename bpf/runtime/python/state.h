/* The working memory of a walk over Python frames. */
#pragma once

#include "runtime/python/contract.h"

struct python_state {
	__u64 object[PYTHON_OBJECT_SIZE / 8]; /* the thread state or code last read */

	/* The search for the thread's state. */
	__u64 interpreter; /* the next to search */
	__u64 thread;	   /* the next to try */
	__u64 found;

	__u64 frame;	   /* the next to read */
	__u64 caller;	   /* 3.11 and 3.12: the frame that the innermost run must lead to */
	__u64 outer_frame; /* where the stack goes on, in the interpreter that called this one */
	__u64 passed;	   /* an earlier frame: meeting it again means that the list is a circle */

	/* Of the frame before. Its objects cannot change while the thread stands still. */
	__u64 code_type;
	__u64 code;
	__u64 code_id;
	__u64 code_copies;
	__u64 file;
	__u64 file_hash;

	__u64 lines; /* the address of the table's bytes */
	__u64 lines_hash;
	__u64 ring_full;
	struct python_lines_record lines_record;
	struct python_code_record record;
	/* The verifier checks runtime_hash()'s widest reach from the furthest start in `record`. */
	__u8 slack[2 * PYTHON_TEXT_HEADER_SIZE];
};
