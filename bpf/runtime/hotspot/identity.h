/* The IDs of HotSpot's frames, and the records that tell user space where their names are. */
#pragma once

#include "runtime/hotspot/state.h"

/* Mixes the text of a Symbol into the record's `check`. False if it is not in memory. */
WALK_INLINE __u64 hotspot_hash_symbol(const struct runtime_call *call, __u64 symbol)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	__u64 length = (__u16)hotspot_read_word(call, symbol + layout->symbol_length);
	__u64 size = bounded_size(length < HOTSPOT_NAME_HASHED ? length : HOTSPOT_NAME_HASHED,
				  HOTSPOT_NAME_HASHED);

	/* Of a long name, the end is what tells it from its neighbours. */
	if (!length ||
	    !runtime_read(call, &state->text, size, symbol + layout->symbol_text + length - size))
		return false;
	state->record.check =
		runtime_hash_text(&state->text, size, state->record.check + length) | 1;
	return true;
}
RUNTIME_PART_OF_WORD(hotspot_hash_symbol)

/*
 * A class that is loaded again after an edit may differ only in its lines, or its file's name. So
 * this mixes in that name, and what follows a ConstMethod's bytecodes. False if not in memory.
 */
WALK_INLINE __u64 hotspot_hash_for_lines(const struct runtime_call *call, __u64 constant)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	__u64 pool = hotspot_read_word(call, constant + layout->const_pool);
	__u64 owner = layout->source_is_in_pool
			      ? pool
			      : hotspot_read_word(call, pool + layout->pool_holder);
	__u64 index = (__u16)hotspot_read_word(call, owner + layout->source_index);
	__u64 start = layout->const_size +
		      (__u16)hotspot_read_word(call, constant + layout->const_code_size);
	__u64 size = (__u32)hotspot_read_word(call, constant + layout->const_words) * 8ULL - start;

	size = size < RUNTIME_HASH_SIZE ? size : RUNTIME_HASH_SIZE;
	if (size && !runtime_read(call, &state->text, bounded_size(size, RUNTIME_HASH_SIZE),
				  constant + start))
		return false;
	state->record.check = runtime_hash_text(&state->text, size, state->record.check) | 1;
	return !index || index >= (__u32)hotspot_read_word(call, pool + layout->pool_length) ||
	       runtime_part(hotspot_hash_symbol, call,
			    hotspot_read_word(call, pool + layout->pool_size + index * 8) & ~1ULL);
}
RUNTIME_PART_OF_WORD(hotspot_hash_for_lines)

/*
 * When a class is unloaded, another's methods can take the very same addresses. So a Method is
 * known by its names too. If they are not in memory the fingerprint is 0; user space then reads
 * them, which brings them in for the next sample.
 */
WALK_INLINE void hotspot_fingerprint(const struct runtime_call *call, __u64 method)
{
	struct hotspot_state *state = hotspot_state_of(call);
	const struct hotspot_layout *layout = hotspot_layout_of(call);
	__u64 constant = hotspot_read_word(call, method + layout->method_const);
	__u64 index = (__u16)hotspot_read_word(call, constant + layout->const_name_index);
	__u64 pool = hotspot_read_word(call, constant + layout->const_pool);
	__u64 name = hotspot_read_word(call, pool + layout->pool_size + index * 8) & ~1ULL;
	__u64 holder = hotspot_read_word(call, pool + layout->pool_holder);

	state->record.check = 0;
	if (!runtime_part(hotspot_hash_symbol, call, name) ||
	    !runtime_part(hotspot_hash_symbol, call,
			  hotspot_read_word(call, holder + layout->class_name)) ||
	    (runtime_config(call)->lines && !runtime_part(hotspot_hash_for_lines, call, constant)))
		state->record.check = 0;
}

/* Tags the current frame with the ID of the record, whose last three fields are filled. */
WALK_INLINE __u64 hotspot_identify(const struct runtime_call *call, __u64 kind)
{
	struct hotspot_record *record = &hotspot_state_of(call)->record;
	__u64 serial = call->walker->runtime.process.serial;
	__u64 id = hash_mix(serial << 32 | kind, runtime_config(call)->hash_seed);

	id = hash_mix(hash_mix(hash_mix(id, record->address), record->position), record->check);
	id &= TAGGED_VALUE_MASK;
	runtime_tag_frame(call, id, 0);
	record->header.kind = kind | (runtime_config(call)->lines ? HOTSPOT_WANTS_LINES : 0);
	record->header.detail = serial;
	runtime_send_if_new(call, &record->header, id, sizeof(*record));
	return 0;
}
RUNTIME_PART_OF_WORD(hotspot_identify)
