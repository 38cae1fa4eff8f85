/*
 * Gives the frame in hand its ID: the one that is remembered for it, or else a hash of its names.
 */
#pragma once

#include "runtime/recall.h"
#include "runtime/ruby/line.h"
#include "runtime/ruby/text.h"

WALK_INLINE bool ruby_read_body(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);

	return (ruby_read_object(call, ruby->iseq) & RUBY_INTERNAL_MASK) == RUBY_INTERNAL_ISEQ &&
	       runtime_read(call, ruby->body, RUBY_BODY_SIZE, ruby->object[RUBY_ISEQ_BODY]);
}

/*
 * Whether other methods may have the same definition, as after `alias`. A definition starts with 5
 * bits of type. The rest of that half word has a count of aliases or, in later versions, a flag.
 */
WALK_INLINE bool ruby_is_shared(const __u64 *definition)
{
	return (__u32)definition[0] >> 5;
}

/*
 * Sets the line and the key. Each definition of a method has a serial number. Its blocks
 * share that, and are told apart by their bodies, which last as long as it does and never move.
 * A shared definition has no key, since it may outlive a class and serve the next at that address.
 */
WALK_INLINE bool ruby_make_key(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	const bool is_method = (ruby->flags & RB_VM_FRAME_MAGIC_MASK) == RB_VM_FRAME_MAGIC_METHOD;
	__u64 *words = ruby->object;

	ruby->key = ruby->method_id = 0;
	if (ruby->definition &&
	    runtime_read(call, words, (RUBY_DEFINITION_SERIAL + 1) * 8, ruby->definition)) {
		ruby->method_id = words[RUBY_DEFINITION_ID];
		if (ruby_is_shared(words))
			ruby->class = ruby->definer;
		else
			ruby->key = hash_mix(recall_key(call, words[RUBY_DEFINITION_SERIAL]),
					     ruby->class);
	}
	if (ruby_is_c_method(ruby) || (is_method && !runtime_config(call)->lines))
		return true;
	if (!ruby_read_body(call))
		return false;
	if (FRESH(ruby->key))
		ruby->key = ruby->is_in_eval ? 0 : hash_mix(ruby->key, words[RUBY_ISEQ_BODY]);
	if (runtime_config(call)->lines)
		ruby->line = ruby_find_for_lines(call, ruby->pc);
	return true;
}

/* Ends the frame if its ID is remembered. If not, its names must be read, the class's first. */
WALK_INLINE void ruby_recall_frame(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 id;

	ruby->phase = RUBY_AT_END;
	if (!ruby_make_key(call))
		return;
	id = FRESH(ruby->key) ? recall_id(call, ruby->key) : 0;
	if (id) {
		ruby->id = id;
		return;
	}
	ruby->phase = RUBY_AT_NAMES;
	if (ruby->class == ruby->owner)
		return;
	ruby->owner = ruby->class;
	ruby->class_path = 0;
	ruby->kind = RUBY_FRAME_PLAIN;
	function_clear_text(&ruby->function, FUNCTION_OWNER);
	if (ruby->class)
		ruby->phase = RUBY_AT_CLASS;
}

/* Sets the file and start line of the frame's iseq, and returns the string that labels it, or 0. */
WALK_INLINE __u64 ruby_read_iseq(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 path;

	if (!ruby_read_body(call))
		return 0;
	/* In 3.1 the line is a Ruby integer, whose lowest bit is a tag. */
	ruby->function.record.start_line =
		ruby->body[RUBY_BODY_START_LINE] >> (ruby_layout_of(call)->version == 301);
	path = ruby->body[RUBY_BODY_PATH];
	/* Where the path as written differs from the real one, there is an array of the two. */
	if (path != ruby->path &&
	    !ruby_read_string(call, FUNCTION_FILE, ruby_array_item(call, path, 0, path)))
		return 0;
	ruby->path = ruby->body[RUBY_BODY_PATH];
	return ruby->body[RUBY_BODY_LABEL];
}

WALK_INLINE void ruby_name_frame(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	const struct function_text *texts = ruby->function.record.texts;

	ruby->phase = RUBY_AT_END;
	if (ruby->class_path && !ruby_read_string(call, FUNCTION_OWNER, ruby->class_path))
		return;
	ruby->class_path = 0;
	if (ruby_is_c_method(ruby)) {
		function_clear_text(&ruby->function, FUNCTION_FILE);
		ruby->path = ruby->function.record.start_line = 0;
		ruby->name = ruby->method_id ? ruby_name_of_id(call, ruby->method_id) : 0;
	} else {
		ruby->name = ruby_read_iseq(call);
	}
	if (!ruby_read_string(call, FUNCTION_NAME, FRESH(ruby->name)))
		return;
	ruby->id = function_word(call, ruby->kind, 0);
	/* An anonymous class may yet get a name, and a text that is not in memory may come in. */
	if (ruby->key && texts[FUNCTION_OWNER].size &&
	    !(texts[FUNCTION_OWNER].is_missing | texts[FUNCTION_NAME].is_missing |
	      texts[FUNCTION_FILE].is_missing))
		recall_note(call, ruby->key, ruby->id);
}
