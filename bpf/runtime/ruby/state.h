/* The working memory of a walk over Ruby's control frames. */
#pragma once

#include "runtime/function.h"
#include "runtime/ruby/contract.h"

/* The smallest object has this many words. */
#define RUBY_OBJECT_WORDS 5
/* How much of an iseq's body is read, and a power of two above that. */
#define RUBY_BODY_SIZE 152
#define RUBY_BODY_LIMIT 256

/*
 * Naming a frame involves loops of its own. The verifier's work grows quickly with nested loops, so
 * there is only one, and each turn goes on from where the frame in hand has got to.
 */
enum ruby_phase {
	RUBY_AT_FRAME,	  /* about to read the next control frame */
	RUBY_AT_SCOPE,	  /* climbing from a block to the method that it is in */
	RUBY_AT_METHOD,	  /* its method is known, if it has one */
	RUBY_AT_CLASS,	  /* about to look at `class` */
	RUBY_AT_VARIABLE, /* searching the instance variables of `class` */
	RUBY_AT_NAMES,	  /* the owner is known */
	RUBY_AT_END,	  /* `id` is set, or else is still SIDE_UNREADABLE */
};

/* Equal to no object, and not to 0. */
#define RUBY_NOTHING 1

struct ruby_state {
	struct function_scratch function;
	__u64 object[8]; /* the one last read */
	__u64 body[RUBY_BODY_LIMIT / 8 + 1];
	__u64 storage; /* the thread's block of variables */
	__u64 thread;
	__u64 frame, root; /* the next control frame, and the dummy that ends them */
	__u64 phase;

	/* Of the frame in hand. */
	__u64 flags, pc, iseq;
	struct ruby_environment {
		__u64 method, parent, flags;
	} environment;
	__u64 is_in_eval; /* of a string, which is freed while its method lives on */
	__u64 definition, method_id;
	__u64 key; /* by which its ID may be recalled, or 0 */
	__u64 class, kind;
	__u64 definer;	  /* where its method came from, which for an alias need not be `class` */
	__u64 class_path; /* a string that has yet to be read, or 0 */
	__u64 name, line, id;

	/* What the frame before had, which the next often shares. */
	__u64 owner, path;

	/* For the search of instance variables. A step uses `frame`, `cursor` and `end` too. */
	__u64 path_id, shapes;
	__u64 wanted_id, cursor, end;
};

#define ruby_state_of(call) RUNTIME_STATE(struct ruby_state, call)
#define ruby_process_of(call) RUNTIME_DATA(struct ruby_process, call)
#define ruby_layout_of(call) (&ruby_process_of(call)->layout)

#define RUBY_BODY_FIELD(type, ruby, offset) \
	RUNTIME_FIELD(type, (ruby)->body, offset, RUBY_BODY_LIMIT)

/* Reads an object into `object`, and returns its flags, which are 0 if it cannot be read. */
WALK_INLINE __u64 ruby_read_object(const struct runtime_call *call, __u64 address)
{
	__u64 *object = ruby_state_of(call)->object;

	if (!runtime_read(call, object, RUBY_OBJECT_WORDS * sizeof(*object), address))
		object[0] = 0;
	return FRESH(object[0]);
}

WALK_INLINE bool ruby_is_c_method(const struct ruby_state *ruby)
{
	return (ruby->flags & RB_VM_FRAME_MAGIC_MASK) == RB_VM_FRAME_MAGIC_CFUNC;
}
