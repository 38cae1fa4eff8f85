/* The working memory of a walk over Perl's contexts. */
#pragma once

#include "runtime/function.h"
#include "runtime/perl/contract.h"

struct perl_state {
	struct function_scratch function;
	__u64 object[PERL_OBJECT_SIZE / 8 + 1]; /* the one last read */
	__u64 stack;				/* the next to read */
	__u64 contexts;
	__s64 index;	    /* of the next context, or -1 when the stack is done */
	__u64 statement;    /* at which the frame that is being sought stands */
	__u64 is_leaf;	    /* no context has been looked at yet */
	__u64 has_returned; /* the innermost run loop has ended, but its context is still there */
	__u64 kind;	    /* of the context in hand */
	__u64 reached_root;
	__u64 package; /* whose name the function's owner holds */
	__u64 line;
	__u64 path;		  /* of the sub in hand, if its statement does not tell */
	__u64 numbers_are_unique; /* no statement's sequence number has been used before */
	__u64 key;		  /* by which the frame's ID may be recalled, or 0 */
};

#define perl_state_of(call) RUNTIME_STATE(struct perl_state, call)
#define perl_process_of(call) RUNTIME_DATA(struct perl_process, call)
#define perl_layout_of(call) (&perl_process_of(call)->layout)

#define PERL_FIELD(type, bytes, offset) RUNTIME_FIELD(type, bytes, offset, PERL_OBJECT_SIZE)

/* Reads an object as far as the field at `last`, since the next page may not be there. */
WALK_INLINE bool perl_read_object(const struct runtime_call *call, __u64 address, __u64 last)
{
	return runtime_read(call, perl_state_of(call)->object, bounded_size(last, PERL_OBJECT_SIZE),
			    address);
}
