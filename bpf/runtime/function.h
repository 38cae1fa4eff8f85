/*
 * Gives an interpreted function its ID in a side stack, and sends its names when the ID is new.
 * src/runtime/function_names.h is the other end.
 *
 * The names are read at every sample. By the time that user space could read them, the process may
 * be gone, or the address may hold another function.
 */
#pragma once

#include "runtime/function_record.h"
#include "runtime/support.h"

/* The first member of a runtime's state. */
struct function_scratch {
	__u64 hashes[FUNCTION_PARTS]; /* 0 until a part is hashed */
	struct function_record record;
	__u8 slack[sizeof(struct runtime_text) - FUNCTION_TEXT_SIZE];
};

#define function_of(call) RUNTIME_STATE(struct function_scratch, call)

/* For a part whose bytes the caller fills. */
WALK_INLINE void function_set_text(struct function_scratch *function, __u64 part, __u64 address,
				   __u32 size)
{
	function->record.texts[part] = (struct function_text){ address, size, false };
	function->hashes[part] = 0;
}

/* Leaves a part empty. */
WALK_INLINE void function_clear_text(struct function_scratch *function, enum function_part part)
{
	function_set_text(function, part, 0, 0);
}

/* Call it when a walk begins. */
WALK_INLINE void function_clear(struct function_scratch *function)
{
	function_clear_text(function, FUNCTION_OWNER);
	function_clear_text(function, FUNCTION_NAME);
	function_clear_text(function, FUNCTION_FILE);
}

/* Sets a part from the process's memory. It costs nothing if the frame before had the same. */
RUNTIME_SHARED(function_read_text, (part, address, size), __u64 part, __u64 address, __u64 size)
{
	struct function_scratch *function = function_of(call);
	struct function_text *text;

	if (part >= FUNCTION_PARTS)
		return 0;
	text = &function->record.texts[part];
	if (size > FUNCTION_TEXT_SIZE) {
		address += part == FUNCTION_FILE ? size - FUNCTION_TEXT_SIZE : 0;
		size = FUNCTION_TEXT_SIZE;
	}
	if (text->address == address && text->size == size)
		return 0;
	function_set_text(function, part, address, size);
	if (size)
		text->is_missing = !runtime_read(call, function->record.bytes[part],
						 bounded_size(size, FUNCTION_TEXT_SIZE), address);
	return 0;
}

WALK_INLINE __u64 function_hash_of(const struct runtime_call *call, enum function_part part)
{
	struct function_scratch *function = function_of(call);
	const struct function_text *text = &function->record.texts[part];

	/* BPF cannot fault a page in. Until user space has, the text is known by its place. */
	if (text->is_missing)
		return hash_mix(text->address, call->walker->runtime.pid);
	if (!function->hashes[part])
		function->hashes[part] = runtime_hash((void *)function->record.bytes[part],
						      text->size, runtime_config(call)->hash_seed);
	return function->hashes[part];
}

/* The side stack's word for an ID. `line` becomes the position under --lines. */
WALK_INLINE __u64 function_at_line(const struct runtime_call *call, __u64 id, __u64 line)
{
	if (!runtime_config(call)->lines || line > SIDE_POSITION_MASK)
		return id;
	return id | line << SIDE_ID_BITS;
}

/*
 * The side stack's word for the function whose parts and start line have been set. `kind` is the
 * runtime's own. The ID covers all of these, since a file's closures differ only in their lines.
 */
RUNTIME_SHARED(function_word, (kind, line), __u64 kind, __u64 line)
{
	struct function_scratch *function = function_of(call);
	__u64 id = hash_mix(function_hash_of(call, FUNCTION_OWNER), kind);

	id = hash_mix(hash_mix(id, (__u32)function->record.start_line),
		      function_hash_of(call, FUNCTION_NAME));
	id = side_id(hash_mix(hash_mix(id, 0), function_hash_of(call, FUNCTION_FILE)));
	if (runtime_id_is_new(call, id)) {
		function->record.header.kind = kind;
		if (runtime_send(call, &function->record.header, id, sizeof(function->record)))
			runtime_note_sent(call, id);
	}
	return function_at_line(call, id, line);
}
