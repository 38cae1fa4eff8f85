/* Reads Ruby's strings, and the names of its symbols. */
#pragma once

#include "runtime/ruby/state.h"

/* In 3.1, the size of a string that lies within its object is among the flags. */
#define RUBY_31_STRING_SIZE(flags) ((flags) >> 14 & 31)

/* The table of symbols is an array of arrays, each with a name and a symbol for this many IDs. */
#define RUBY_IDS_IN_ARRAY 512
#define RUBY_SYMBOL_ARRAYS 16 /* where the table has it */

/* Sets a part of the function. False if `string` is not one. */
RUNTIME_SHARED(ruby_read_string, (part, string), __u64 part, __u64 string)
{
	const struct ruby_layout *layout = ruby_layout_of(call);
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 flags = ruby_read_object(call, string);
	__u64 text = ruby->object[RUBY_STRING_POINTER], size = ruby->object[RUBY_STRING_SIZE];

	if ((flags & RB_T_MASK) != RB_T_STRING)
		return false;
	if (!(flags & RB_RSTRING_NOEMBED)) {
		text = string + layout->string_text;
		if (layout->version == 301)
			size = RUBY_31_STRING_SIZE(flags);
	}
	function_read_text(call, part, text, size);
	return true;
}

/* An item of an array, or `otherwise` if it is no array. The index is not checked. */
RUNTIME_SHARED(ruby_array_item, (array, index, otherwise), __u64 array, __u64 index,
	       __u64 otherwise)
{
	__u64 flags = ruby_read_object(call, array);
	__u64 items = ruby_state_of(call)->object[RUBY_ARRAY_POINTER];

	if ((flags & RB_T_MASK) != RB_T_ARRAY)
		return otherwise;
	if (flags & RB_RARRAY_EMBED_FLAG)
		items = array + RUBY_ARRAY_ITEMS * 8;
	return runtime_read_word(call, items + index * 8);
}

/* The string that names an ID. */
WALK_INLINE __u64 ruby_name_of_id(const struct runtime_call *call, __u64 id)
{
	const struct ruby_process *process = ruby_process_of(call);
	__u64 serial = id > process->layout.last_operator ? id >> RB_ID_SCOPE_SHIFT : id;
	__u64 arrays = runtime_read_word(call, call->walker->runtime.process.base +
						       process->symbols + RUBY_SYMBOL_ARRAYS);

	return ruby_array_item(call, ruby_array_item(call, arrays, serial / RUBY_IDS_IN_ARRAY, 0),
			       serial % RUBY_IDS_IN_ARRAY * 2, 0);
}
