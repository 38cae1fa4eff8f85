/* The working memory of a walk over Python frames. */
#pragma once

#include "python.h"

struct python_scratch {
	struct python_process process;
	__u64 object[PYTHON_OBJECT_SIZE / 8]; /* the thread state or code last read */

	/* The search for the thread's state. */
	__u64 thread_pointer;
	__u64 tid_pointer;
	__u64 interpreter; /* the next to search */
	__u64 thread;	   /* the next to try */
	__u64 found;

	__u64 frame;	   /* the next to read */
	__u64 caller;	   /* 3.11 and 3.12: the frame that the innermost run must lead to */
	__u64 outer_frame; /* where the stack goes on, in the interpreter that called this one */
	__u64 landmark;	   /* a frame that was passed: to meet it again is to go in circles */
	__u64 pending;	   /* the last word: it is pushed once the next frame has had its say */

	/* Of the frame before. Its objects cannot change while the thread stands still. */
	__u64 code_type;
	__u64 code;
	__u64 code_id;
	__u64 code_copies;
	__u64 file;
	__u64 file_hash;

	__u64 lines; /* the address of the table's bytes */
	__u64 ring_full;
	struct python_lines_record lines_record;
	struct python_code_record record;
	/* The verifier checks python_hash()'s widest reach from the furthest start in `record`. */
	__u8 slack[2 * PYTHON_TEXT_HEADER_SIZE + 8];
};
