/* Walks the control frames of a thread's running fiber into its side stack. */
#pragma once

#include "runtime/ruby/class.h"
#include "runtime/ruby/identity.h"
#include "runtime/ruby/jit.h"
#include "runtime/ruby/thread.h"

/* A frame takes a turn for each block that it is nested in, and for each variable searched. */
#define RUBY_MAX_TURNS (16 * MAX_USER_FRAMES)
/* The link to a parent environment has a tag in these bits. */
#define RUBY_ENVIRONMENT_TAG 3

/* An environment is known by the address of its last word. */
WALK_INLINE bool ruby_read_environment(const struct runtime_call *call, __u64 address)
{
	struct ruby_environment *environment = &ruby_state_of(call)->environment;

	return runtime_read(call, environment, sizeof(*environment),
			    address + 8 - sizeof(*environment));
}

/* Takes the next control frame in hand, unless it is not to be shown. False ends the walk. */
WALK_INLINE bool ruby_begin_frame(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	const __u64 *control;
	__u64 magic;

	if (ruby->frame >= ruby->root)
		return false;
	control = block_cache_read(&call->walker->cache, call->remote, ruby->frame & ~7ULL,
				   (RUBY_CONTROL_ENVIRONMENT + 1) * sizeof(*control));
	if (!control || !ruby_read_environment(call, control[RUBY_CONTROL_ENVIRONMENT]))
		return false;
	ruby->frame += ruby_layout_of(call)->frame_size;
	ruby->pc = control[RUBY_CONTROL_PC];
	ruby->iseq = control[RUBY_CONTROL_ISEQ];
	ruby->flags = ruby->environment.flags;
	ruby->id = SIDE_UNREADABLE;
	ruby->line = ruby->is_in_eval = 0;
	magic = ruby->flags & RB_VM_FRAME_MAGIC_MASK;
	/* These run no Ruby: a block in C, and stand-ins for a file being compiled or loaded. */
	if (magic != RB_VM_FRAME_MAGIC_IFUNC && magic != RB_VM_FRAME_MAGIC_DUMMY &&
	    (magic != RB_VM_FRAME_MAGIC_TOP || ruby->pc))
		ruby->phase = RUBY_AT_SCOPE;
	return true;
}

/* Climbs one environment, or else takes the method from the outermost. */
WALK_INLINE void ruby_climb_scope(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 method = ruby->environment.method, type = RUBY_INTERNAL_CREF;

	if (!(ruby->environment.flags & RB_VM_ENV_FLAG_LOCAL)) {
		if ((ruby->environment.flags & RB_VM_FRAME_MAGIC_MASK) == RB_VM_FRAME_MAGIC_EVAL)
			ruby->is_in_eval = true;
		if (!ruby_read_environment(call, ruby->environment.parent & ~RUBY_ENVIRONMENT_TAG))
			ruby->phase = RUBY_AT_END;
		return;
	}
	if (method)
		type = ruby_read_object(call, method) & RUBY_INTERNAL_MASK;
	if (type == RUBY_INTERNAL_SVAR) {
		/* Once a method has set `$~` or the like, their holder stands in for its entry. */
		ruby->environment.method = ruby->object[RUBY_SVAR_METHOD];
	} else if (type == RUBY_INTERNAL_METHOD) {
		ruby->class = ruby->object[RUBY_METHOD_OWNER];
		ruby->definer = ruby->object[RUBY_METHOD_DEFINER];
		ruby->definition = ruby->object[RUBY_METHOD_DEFINITION];
		ruby->phase = RUBY_AT_METHOD;
	} else {
		ruby->class = ruby->definition = 0;
		ruby->phase = type == RUBY_INTERNAL_CREF ? RUBY_AT_METHOD : RUBY_AT_END;
	}
}

/* False if the side stack is full. */
WALK_INLINE bool ruby_end_frame(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	/* The eval loop returns when it leaves a frame with this flag. */
	const __u64 entry = (ruby->flags & RB_VM_FRAME_FLAG_FINISH) *
			    (SIDE_WORD_ENTRY / RB_VM_FRAME_FLAG_FINISH);

	if (ruby->id == SIDE_UNREADABLE) {
		ruby->owner = ruby->path = RUBY_NOTHING;
		ruby->line = 0;
	}
	ruby->phase = RUBY_AT_FRAME;
	return side_add(call, function_at_line(call, ruby->id, ruby->line) | entry);
}

WALK_INLINE long ruby_take_turn(__u32 turn __attribute__((unused)), const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);

	if (ruby->phase == RUBY_AT_FRAME && !ruby_begin_frame(call))
		return 1;
	if (FRESH(ruby->phase) == RUBY_AT_SCOPE)
		ruby_climb_scope(call);
	if (FRESH(ruby->phase) == RUBY_AT_METHOD)
		ruby_recall_frame(call);
	if (FRESH(ruby->phase) == RUBY_AT_CLASS)
		ruby_examine_class(call);
	if (FRESH(ruby->phase) == RUBY_AT_VARIABLE)
		ruby_search_variables(call);
	if (FRESH(ruby->phase) == RUBY_AT_NAMES)
		ruby_name_frame(call);
	return FRESH(ruby->phase) == RUBY_AT_END && !ruby_end_frame(call);
}
RUNTIME_LONG_LOOP_BODY(ruby_take_turn)

WALK_INLINE void ruby_walk(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	const __u64 *newest = &call->walker->runtime.pending;
	bool reached_root;

	if (!ruby_find_thread(call))
		return;
	ruby_find_path_id(call);
	function_clear(&ruby->function);
	ruby->owner = ruby->path = RUBY_NOTHING;
	ruby->phase = RUBY_AT_FRAME;
	runtime_loop(RUBY_MAX_TURNS, ruby_take_turn, call);
	reached_root = ruby->frame == ruby->root && ruby->phase == RUBY_AT_FRAME;
	/* An enumerator's fiber, for one, starts with a method that is written in C. */
	if (reached_root && *newest && *newest != SIDE_TRUNCATED && !(*newest & SIDE_WORD_ENTRY))
		side_add(call, SIDE_NO_LOOP | SIDE_WORD_ENTRY);
	side_finish(call, reached_root);
}
