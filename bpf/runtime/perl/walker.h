/* Walks a thread's Perl contexts into its side stack. */
#pragma once

#include "runtime/perl/identity.h"
#include "runtime/perl/thread.h"

/* Loops and blocks have contexts too, and make no word. */
#define PERL_MAX_STEPS (8 * MAX_USER_FRAMES)

/* What a context stands for, besides an enum perl_frame_kind. */
enum {
	PERL_NOT_A_FRAME = PERL_FRAME_KINDS,
	PERL_LOOP_WITHOUT_FRAME,
};

WALK_INLINE __u32 perl_kind_of(__u8 type_and_flags, bool is_outermost)
{
	switch (type_and_flags & PERL_CXTYPEMASK) {
	case PERL_CXt_SUB:
		/* A block of code in a pattern, which repeats the sub that holds it. */
		if (type_and_flags & PERL_CXp_SUB_RE_FAKE)
			return PERL_LOOP_WITHOUT_FRAME;
		return PERL_FRAME_SUB;
	case PERL_CXt_FORMAT:
		return PERL_FRAME_SUB;
	case PERL_CXt_EVAL:
		if (type_and_flags & PERL_CXp_TRYBLOCK)
			return PERL_NOT_A_FRAME;
		return type_and_flags & PERL_CXp_REAL ? PERL_FRAME_EVAL : PERL_FRAME_FILE;
	case PERL_CXt_NULL:
		return PERL_FRAME_SORT;
	case PERL_CXt_BLOCK:
		/*
		 * The main program is a block. A thread or an embedder starts with a call instead.
		 */
		return is_outermost ? PERL_FRAME_MAIN : PERL_NOT_A_FRAME;
	default:
		return PERL_NOT_A_FRAME;
	}
}

/*
 * A sort block and a block in a pattern have no last op of their own. So a sub that they call last
 * has no op to return to, and yet runs in their loop. `kind` is still that of the context above.
 */
WALK_INLINE void perl_join_last_call(const struct runtime_call *call, __u8 type_and_flags)
{
	struct perl_state *perl = perl_state_of(call);
	__u64 *callee = &call->walker->runtime.pending;

	if (perl->kind == PERL_FRAME_SUB &&
	    ((type_and_flags & PERL_CXTYPEMASK) == PERL_CXt_NULL ||
	     (type_and_flags & (PERL_CXTYPEMASK | PERL_CXp_SUB_RE)) ==
		     (PERL_CXt_SUB | PERL_CXp_SUB_RE)))
		*callee &= ~SIDE_WORD_ENTRY;
}

/* Moves on to the next stack of contexts. Returns 1 if there is none. */
WALK_INLINE long perl_enter_stack(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);

	perl->reached_root = !perl->stack;
	perl->kind = PERL_NOT_A_FRAME;
	if (!perl->stack || !perl_read_object(call, perl->stack, layout->stack_top + 4))
		return 1;
	perl->contexts = PERL_FIELD(__u64, perl->object, layout->stack_contexts);
	perl->index = PERL_FIELD(__s32, perl->object, layout->stack_top);
	perl->stack = PERL_FIELD(__u64, perl->object, layout->stack_previous);
	return 0;
}

WALK_INLINE long perl_context_step(__u32 step __attribute__((unused)),
				   const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	__u64 word = SIDE_NO_FRAME, entry;
	const void *context;

	if (perl->index < 0)
		return perl_enter_stack(call);
	context = block_cache_read(&call->walker->cache, call->remote,
				   perl->contexts + perl->index * layout->context_size,
				   bounded_size(layout->context_size, PERL_OBJECT_SIZE));
	if (!context)
		return 1;
	perl->index--;
	perl_join_last_call(call, PERL_FIELD(__u8, context, 0));
	perl->kind = perl_kind_of(PERL_FIELD(__u8, context, 0), perl->index < 0 && !perl->stack);
	if (FRESH(perl->kind) == PERL_NOT_A_FRAME)
		return 0;
	/* Code that was called from C has no op to return to, and a run loop of its own. */
	entry = perl->kind == PERL_FRAME_MAIN || perl->kind == PERL_FRAME_SORT ||
				!PERL_FIELD(__u64, context, layout->context_return)
			? SIDE_WORD_ENTRY
			: 0;
	OPAQUE(entry);
	if (entry && perl->has_returned && perl->is_leaf && perl->kind != PERL_FRAME_MAIN)
		word = 0;
	else if (FRESH(perl->kind) != PERL_LOOP_WITHOUT_FRAME)
		word = perl_frame_word(call, context, perl->kind);
	perl->is_leaf = false;
	if (word || perl->has_returned)
		perl->statement = PERL_FIELD(__u64, context, layout->context_statement);
	return word && !side_add(call, word | entry);
}
RUNTIME_LONG_LOOP_BODY(perl_context_step)

WALK_INLINE void perl_walk(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);

	if (!perl_find_thread(call))
		return;
	function_clear(&perl->function);
	perl->index = -1;
	perl->is_leaf = true;
	perl->reached_root = perl->package = 0;
	runtime_loop(PERL_MAX_STEPS, perl_context_step, call);
	side_finish(call, perl->reached_root);
}
