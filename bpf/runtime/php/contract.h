/*
 * What PHP's walker and its half in user space agree on.
 *
 * Each call has a frame (a zend_execute_data) that links to its caller's, and a global variable
 * points to the innermost. A frame names its function, and the instruction that it has reached.
 */
#pragma once

#include "runtime/variable.h"

/* No field that is read lies further into a function than this. */
#define PHP_FUNCTION_SIZE 256

/* A function's start line, of 32 bits, is this far after its file. */
#define PHP_START_AFTER_FILE 8

/* Where one version keeps things, in bytes. tools/php_layouts.py has each field's definition. */
struct php_layout {
	__u16 version; /* 802 for 8.2 */
	__u16 current_frame;
	__u16 function_handler, function_length, function_instructions, function_file;
	__u16 generator_frame, generator_children, generator_child, generator_placeholder;
};

/* An entry's `data`. */
struct php_process {
	struct php_layout layout;
	struct runtime_variable globals;
	/* From `base` to where the eval loop jumps to a handler; 0 if it calls them instead. */
	__u64 loop_body;
};

/* A record's `kind`. */
enum php_frame_kind {
	PHP_FRAME_FUNCTION,
	PHP_FRAME_INTERNAL, /* a function that is written in C */
	PHP_FRAME_MAIN,
	PHP_FRAME_FILE, /* the top level of a file, under `require` or `include` */
	PHP_FRAME_EVAL,
	PHP_FRAME_KINDS,
};

/* These are the same in every version, which tools/php_layouts.py checks. */
enum {
	PHP_ZEND_INTERNAL_FUNCTION = 1,
	PHP_ZEND_USER_FUNCTION = 2,
	PHP_ZEND_EVAL_CODE = 4,
	PHP_ZEND_CALL_TOP = 0x20000,
	PHP_ZEND_CALL_GENERATOR = 0x1000000,

	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_CLASS = 16,
	PHP_CLASS_NAME = 8,
	PHP_STRING_LENGTH = 16,
	PHP_STRING_TEXT = 24,
	PHP_INSTRUCTION_LINE = 24,
	PHP_INSTRUCTION_SIZE = 32,
};

/* So is this, the start of a zend_execute_data. */
struct php_frame {
	__u64 instruction;
	__u64 call;
	__u64 result; /* in a generator's frame, the generator */
	__u64 function;
	__u64 object;
	__u32 flags;
	__u32 argument_count;
	__u64 caller;
};
