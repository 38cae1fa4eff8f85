/* The working memory of a walk over PHP's frames. */
#pragma once

#include "runtime/function.h"
#include "runtime/php/contract.h"

/* Nearly every name and path is shorter. */
#define PHP_SHORT_TEXT_SIZE 128

struct php_short_text {
	__u64 words[PHP_SHORT_TEXT_SIZE / 8];
};

struct php_state {
	struct function_scratch function;
	__u64 object[PHP_FUNCTION_SIZE / 8 + 1]; /* the function in hand */
	struct php_frame frame;			 /* the frame in hand */
	__u64 next;				 /* the frame to read next */
	__u64 placeholder; /* if not 0, the frame to read after that one, in place of its caller */
	__u64 generator;   /* whose frame was the last to get a word, if it was a generator's */
	__u64 live_instruction; /* the register that the eval loop keeps it in; 0 past the leaf */
	__u64 reached_root;
	__u64 kind;
	__u64 line;
	struct php_string {
		__u64 size;
		struct php_short_text start;
	} string;		       /* the one last read, from its length on */
	__u64 class;		       /* whose name the function's owner holds */
	__u64 strings[FUNCTION_PARTS]; /* that the function's parts were read from */
};

#define php_state_of(call) RUNTIME_STATE(struct php_state, call)
#define php_process_of(call) RUNTIME_DATA(struct php_process, call)
#define php_layout_of(call) (&php_process_of(call)->layout)

/* A field of the function in hand. */
#define PHP_FIELD(type, call, offset) \
	RUNTIME_FIELD(type, php_state_of(call)->object, offset, PHP_FUNCTION_SIZE)
