/* Finds the name of the class that owns a method. */
#pragma once

#include "runtime/ruby/state.h"

/* In words. tools/ruby_layouts.py checks all but the table's entry, which is in no header. */
enum {
	RUBY_31_CLASS_EXTENSION = 3,
	RUBY_31_EXTENSION_VARIABLES = 1,
	RUBY_31_TABLE_END = 5,
	RUBY_31_TABLE_ENTRIES = 6,
	RUBY_32_CLASS_VARIABLES = 4,
	RUBY_32_SHAPE_WORDS = 4,
	RUBY_32_SHAPE_ID = 1,
	RUBY_32_SHAPE_COUNT = 2,  /* the low half */
	RUBY_32_SHAPE_PARENT = 3, /* the high half */
};

struct ruby_table_entry {
	__u64 hash, id, value;
};

/* A deleted entry keeps its ID and its value, as does the original's name in a class's `dup`. */
#define RUBY_31_DELETED_HASH (~0ULL)

/* Starts a search of the variables of the class in `object`. */
WALK_INLINE void ruby_open_variables(const struct runtime_call *call)
{
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 *words = ruby->object, table;

	if (ruby_layout_of(call)->vm_shapes) {
		ruby->cursor = ruby->shapes + (words[0] >> 32) * RUBY_32_SHAPE_WORDS * 8;
		ruby->end = words[RUBY_32_CLASS_VARIABLES];
		return;
	}
	table = runtime_read_word(call,
				  words[RUBY_31_CLASS_EXTENSION] + RUBY_31_EXTENSION_VARIABLES * 8);
	ruby->cursor = ruby->end = 0;
	if (!table || !runtime_read(call, words, (RUBY_31_TABLE_ENTRIES + 1) * 8, table))
		return;
	ruby->cursor = words[RUBY_31_TABLE_ENTRIES];
	ruby->end = ruby->cursor + words[RUBY_31_TABLE_END] * sizeof(struct ruby_table_entry);
}

/*
 * Before 3.3, a class's name is its variable `__classpath__`, whose ID is given out when Ruby
 * starts. A built-in class that has no other variable tells which it got.
 */
WALK_INLINE void ruby_find_path_id(const struct runtime_call *call)
{
	const struct ruby_process *process = ruby_process_of(call);
	struct ruby_state *ruby = ruby_state_of(call);

	if (process->layout.class_path)
		return;
	if (process->layout.vm_shapes)
		ruby->shapes = runtime_read_word(
			call, runtime_read_word(call, ruby->thread + RUBY_THREAD_VM * 8) +
				      process->layout.vm_shapes);
	ruby_read_object(call, runtime_read_word(call, runtime_variable_address(
							       call, &process->model_class)));
	ruby_open_variables(call);
	_Static_assert(RUBY_32_SHAPE_ID == 1, "a shape and an entry have their IDs in one place");
	ruby->path_id = runtime_read_word(call, ruby->cursor + 8);
}

/*
 * Takes what was sought: a singleton class's object, or another class's name. 0 if there is none.
 */
WALK_INLINE void ruby_take_class_field(struct ruby_state *ruby, bool is_attached, __u64 value)
{
	ruby->phase = RUBY_AT_NAMES;
	if (!is_attached) {
		ruby->class_path = value;
	} else if (value) {
		ruby->class = value;
		ruby->kind = RUBY_FRAME_SINGLETON;
		ruby->phase = RUBY_AT_CLASS;
	}
}

WALK_INLINE void ruby_examine_class(const struct runtime_call *call)
{
	const struct ruby_layout *layout = ruby_layout_of(call);
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 flags = ruby_read_object(call, ruby->class), type = flags & RB_T_MASK;
	bool is_singleton = type == RB_T_CLASS && (flags & layout->singleton_flag);
	bool is_class = type == RB_T_CLASS || type == RB_T_MODULE;

	if (!type || type == RB_T_MOVED) {
		ruby->phase = RUBY_AT_END;
	} else if (type == RB_T_ICLASS) {
		/* It stands for a module among a class's ancestors. */
		ruby->class = ruby->object[RUBY_OBJECT_CLASS];
	} else if (!is_class || (is_singleton && ruby->kind == RUBY_FRAME_SINGLETON)) {
		/* The method belongs to one object, which has no name. */
		ruby->phase = RUBY_AT_NAMES;
	} else if (layout->class_path) {
		__u64 field = is_singleton ? layout->class_attached : layout->class_path;

		ruby_take_class_field(ruby, is_singleton,
				      runtime_read_word(call, ruby->class + field));
	} else {
		ruby->wanted_id = is_singleton ? layout->attached_id : ruby->path_id;
		ruby->phase = RUBY_AT_VARIABLE;
		ruby_open_variables(call);
	}
}

/* Looks at one variable. A shape names an object's newest one, and its parent the one before. */
WALK_INLINE void ruby_search_variables(const struct runtime_call *call)
{
	const struct ruby_layout *layout = ruby_layout_of(call);
	struct ruby_state *ruby = ruby_state_of(call);
	const bool is_attached = ruby->wanted_id == layout->attached_id;
	__u64 *words = ruby->object, value = 0;

	if (layout->vm_shapes) {
		__u32 count = 0;

		if (runtime_read(call, words, RUBY_32_SHAPE_WORDS * 8, ruby->cursor))
			count = words[RUBY_32_SHAPE_COUNT];
		ruby->cursor = ruby->shapes +
			       (words[RUBY_32_SHAPE_PARENT] >> 32) * RUBY_32_SHAPE_WORDS * 8;
		if (count && words[RUBY_32_SHAPE_ID] != ruby->wanted_id)
			return;
		if (count)
			value = runtime_read_word(call, ruby->end + (count - 1) * 8ULL);
	} else if (ruby->cursor < ruby->end) {
		struct ruby_table_entry *entry = (void *)words;

		if (!runtime_read(call, entry, sizeof(*entry), ruby->cursor)) {
			ruby->phase = RUBY_AT_END;
			return;
		}
		ruby->cursor += sizeof(*entry);
		if (entry->id != ruby->wanted_id || entry->hash == RUBY_31_DELETED_HASH)
			return;
		value = entry->value;
	}
	ruby_take_class_field(ruby, is_attached, value);
}
