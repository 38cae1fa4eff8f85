/* The working memory of V8's walker. */
#pragma once

#include "runtime/support.h"
#include "runtime/v8/contract.h"

/* The words around a frame pointer, which points at `caller_fp`. */
struct v8_frame {
	__u64 bytecode_offset;
	__u64 bytecode;
	__u64 argument_count;
	__u64 function;
	__u64 context_or_type;
	__u64 caller_fp;
	__u64 return_address;
};

struct v8_state {
	struct v8_frame frame;
	struct v8_site_record site;
	struct v8_code_window code;
	__u64 stack_top[2];
	__u64 moved_return;
	__u64 script;
	__u8 shared[V8_SHARED_SIZE + sizeof(__u64)];
};

#define v8_state_of(call) RUNTIME_STATE(struct v8_state, call)
#define v8_layout_of(call) RUNTIME_DATA(struct v8_frame_layout, call)

/* The type that the word below a frame pointer gives; 0 if that word is a context. */
WALK_INLINE __u64 v8_frame_type(__u64 context_or_type)
{
	return context_or_type & V8_HEAP_TAG ? 0 : context_or_type >> 1;
}
