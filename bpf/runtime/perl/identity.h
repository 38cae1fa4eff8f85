/*
 * Gives a frame its ID. That takes ten reads for a sub, so its ID is remembered where that is safe.
 *
 * Addresses alone would not do, since a new sub often gets those of one that was freed. But Perl
 * numbers statements as it compiles them, and no two subs of one interpreter share a number.
 */
#pragma once

#include "runtime/perl/text.h"
#include "runtime/recall.h"

/* A statement's file is followed by a word that holds its sequence number. */
#define PERL_NUMBER_AFTER_FILE 8

/* Sets the line and starts the key. Returns the statement's field for the file. */
WALK_INLINE __u64 perl_read_statement(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	const __u64 number = layout->statement_file + PERL_NUMBER_AFTER_FILE;

	perl_read_object(call, perl->statement, number + 8);
	perl->line = PERL_FIELD(__u32, perl->object, layout->statement_line);
	perl->key = hash_mix(recall_key(call, PERL_FIELD(__u64, perl->object, number)),
			     perl->statement);
	return PERL_FIELD(__u64, perl->object, layout->statement_file);
}

/* Ends the key for the sub whose body is in `object`, and returns the ID that it recalls, or 0. */
WALK_INLINE __u64 perl_recall_sub(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);

	/*
	 * This flag marks an anonymous or a renamed sub. Closures share their statements, and each
	 * can be given a name of its own.
	 */
	if (!perl->numbers_are_unique ||
	    (PERL_FIELD(__u32, perl->object, layout->sub_flags) & PERL_CVf_CVGV_RC)) {
		perl->key = 0;
		return 0;
	}
	perl->key = hash_mix(perl->key, PERL_FIELD(__u64, perl->object, layout->sub_glob));
	return recall_id(call, perl->key);
}

/* The top context is counted before it is filled, and until then is a leftover. */
WALK_INLINE bool perl_is_leftover(const struct runtime_call *call, const void *context)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);

	return perl->is_leaf && (PERL_FIELD(__u8, context, 0) & PERL_CXTYPEMASK) == PERL_CXt_SUB &&
	       PERL_FIELD(__u32, perl->object, layout->sub_depth) !=
		       PERL_FIELD(__u32, context, layout->context_depth) + 1;
}

/*
 * Perl does not keep the line of the word `sub`, so a sub's start line is that of its first
 * statement. There is none if the first op is of another type, as it is under the debugger.
 */
WALK_INLINE void perl_read_start_line(const struct runtime_call *call)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	struct function_record *record = &perl->function.record;

	perl_read_object(call, record->start_address, layout->statement_line + 4);
	if ((PERL_FIELD(__u16, perl->object, PERL_OP_TYPE) & PERL_OP_TYPE_MASK) ==
	    perl_process_of(call)->statement_type)
		record->start_line = PERL_FIELD(__s32, perl->object, layout->statement_line);
}

/* The first of the slabs that hold the ops of one sub or file; 0 if it is not known. */
RUNTIME_SHARED(perl_slab_of, (op), __u64 op)
{
	const __u64 slot = op - PERL_OP_IN_SLOT;
	const __u64 words = (__u16)(runtime_read_word(call, slot) >> 16);
	const __u64 header = perl_layout_of(call)->minor >= 34 ? PERL_SLAB_HEADER_SIZE : 0;
	const __u64 first = runtime_read_word(call, slot - words * 8 - header + PERL_SLAB_FIRST);

	return runtime_read_word(call, first + PERL_SLAB_FIRST) == first ? first : 0;
}

/*
 * After `die`, `next` or `goto` has left a sub, its last statement stays current for a while. That
 * shows in the leaf, and under what Perl itself calls meanwhile, such as a destructor.
 */
WALK_INLINE bool perl_statement_is_foreign(const struct runtime_call *call)
{
	const struct perl_state *perl = perl_state_of(call);
	const __u64 start = perl->function.record.start_address;
	const __u64 callee = call->walker->runtime.pending;
	__u64 own, current;

	if (perl->statement == start || (callee && !(callee & SIDE_WORD_ENTRY)))
		return false;
	own = perl_slab_of(call, start);
	current = perl_slab_of(call, perl->statement);
	return own && current && own != current;
}

/* The frame's word, or 0 for a context that is not filled in yet. */
WALK_INLINE __u64 perl_frame_word(const struct runtime_call *call, const void *context, __u32 kind)
{
	struct perl_state *perl = perl_state_of(call);
	const struct perl_layout *layout = perl_layout_of(call);
	const struct function_text *texts = perl->function.record.texts;
	__u64 file = perl_read_statement(call), id;

	perl->path = perl->function.record.start_line = 0;
	if (kind != PERL_FRAME_SUB) {
		/* As a file or a string starts or ends, it has no statement of its own. */
		if ((kind == PERL_FRAME_FILE || kind == PERL_FRAME_EVAL) && perl->is_leaf &&
		    perl->statement == PERL_FIELD(__u64, context, layout->context_statement) &&
		    PERL_FIELD(__u64, context, layout->context_return))
			return 0;
		function_clear_text(&perl->function, FUNCTION_OWNER);
		function_clear_text(&perl->function, FUNCTION_NAME);
		perl->package = perl->key = 0;
	} else {
		__u64 sub = PERL_FIELD(__u64, context, layout->context_sub);

		if (!perl_read_object(call, runtime_read_word(call, sub), layout->sub_depth + 4))
			return perl->is_leaf ? 0 : SIDE_UNREADABLE;
		if (perl_is_leftover(call, context))
			return 0;
		/* Before its first statement and after its last, the caller's is still current. */
		if (perl->statement == PERL_FIELD(__u64, context, layout->context_statement)) {
			perl->key = 0;
			if (perl->is_leaf) {
				perl->path = PERL_FIELD(__u64, perl->object, layout->sub_file);
				perl->line = 0;
			}
		} else if ((id = perl_recall_sub(call))) {
			return function_at_line(call, id, perl->line);
		}
		perl->function.record.start_address = PERL_FIELD(
			__u64, perl->object, layout->sub_package + PERL_START_AFTER_PACKAGE);
		if (perl_statement_is_foreign(call)) {
			perl->path = PERL_FIELD(__u64, perl->object, layout->sub_file);
			perl->key = perl->line = 0;
		}
		perl_read_sub_name(call);
		perl_read_start_line(call);
	}
	perl_read_path(call, FRESH(perl->path) ?: perl_statement_path(call, file));
	id = function_word(call, kind, 0);
	/* A text that is not in memory may come in. */
	if (FRESH(perl->key) && texts[FUNCTION_FILE].size &&
	    !(texts[FUNCTION_OWNER].is_missing | texts[FUNCTION_NAME].is_missing))
		recall_note(call, perl->key, id);
	return function_at_line(call, id, perl->line);
}
