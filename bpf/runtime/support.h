/*
 * What every runtime's walker is written with. A walker is compiled for BPF and for the host, and
 * the includer has chosen by including bpf_platform.h or host_platform.h. Both provide:
 *
 *	runtime_config(call)			the run's struct sampler_config
 *	runtime_stack(call)			the `reader` that walk.h's functions take
 *	runtime_loop(count, body, call)		calls body(index, call) until it returns 1
 *	RUNTIME_LOOP_BODY(body)			must follow the definition of such a body
 *	RUNTIME_LONG_LOOP_BODY(body)		the same, for the loop over a side stack's frames
 *	RUNTIME_FUNCTION			marks a function that is to be verified only once
 *	runtime_part(part, call[, word])	in a step: calls a function that is verified once
 *	RUNTIME_PART(part)			must follow the definition of such a function
 *	RUNTIME_PART_OF_WORD(part)		the same for one that takes a word
 *	RUNTIME_SHARED(f, (a), __u64 a)		the head of `__u64 f(call, a)`, verified only once
 *
 * A shared function whose name ends in _for_lines is left out of a run without --lines.
 *
 * The memory that a walker reads is a stranger's, and may hold anything.
 */
#pragma once

#include "runtime/storage.h"
#include "runtime/variable.h"
#include "walker.h"

/* A runtime's own struct in the working memory, and in its entry for the process. */
#define RUNTIME_STATE(type, call)                                                \
	({                                                                       \
		_Static_assert(sizeof(type) <= RUNTIME_STATE_SIZE, "too large"); \
		(type *)(call)->walker->runtime.state;                           \
	})
#define RUNTIME_DATA(type, call)                                                \
	({                                                                      \
		_Static_assert(sizeof(type) <= RUNTIME_DATA_SIZE, "too large"); \
		(const type *)(call)->walker->runtime.process.data;             \
	})

/* `count` is a power of two. A mask bounds a value for the verifier without a branch to explore. */
WALK_INLINE __u64 bounded_index(__u64 value, __u64 count)
{
	OPAQUE(value);
	return value & (count - 1);
}

/* The same for a size from 1 to `capacity`. */
WALK_INLINE __u64 bounded_size(__u64 size, __u64 capacity)
{
	size = bounded_index(size - 1, capacity);
	OPAQUE(size);
	return size + 1;
}

/* A field of a copied object, at an offset that is known only at run time and is below `limit`. */
#define RUNTIME_FIELD(type, bytes, offset, limit) \
	(*(const RUNTIME_UNALIGNED(type) *)((const __u8 *)(bytes) + bounded_index(offset, limit)))

/*
 * Reads the process's memory. In a step, read the stack by walk_read() instead: it may be a copy.
 */
WALK_INLINE bool runtime_read(const struct runtime_call *call, void *to, __u32 size, __u64 address)
{
	return user_read(call->remote, to, size, address);
}

/* 0 if it cannot be read. */
WALK_INLINE __u64 runtime_read_word(const struct runtime_call *call, __u64 address)
{
	__u64 word = 0;

	runtime_read(call, &word, sizeof(word), address);
	return word;
}

#define RUNTIME_HASH_SIZE 1024

/* The verifier wants all of this to lie within the working memory, whatever the text's size. */
struct runtime_text {
	RUNTIME_UNALIGNED(__u64) words[RUNTIME_HASH_SIZE / 8];
};

struct runtime_hashing {
	const struct runtime_text *text;
	__u64 size, hash;
};

/* The last word has 0 to 7 bytes of the text, and a bit above them that marks its end. */
WALK_INLINE long runtime_hash_word(__u32 index, struct runtime_hashing *run)
{
	const __u64 end = (__u64)(index == run->size / 8) << run->size % 8 * 8;
	const __u64 word = run->text->words[bounded_index(index, RUNTIME_HASH_SIZE / 8)];

	run->hash = hash_mix(run->hash, (word & (end - 1)) | end);
	return 0;
}

/* Mixes in up to RUNTIME_HASH_SIZE bytes. */
WALK_INLINE __u64 runtime_hash_text(const struct runtime_text *text, __u64 size, __u64 hash)
{
	struct runtime_hashing run = { text, size, hash };

	repeat_up_to(size / 8 + 1, runtime_hash_word, &run);
	return run.hash;
}

/* The same, verified only once. That takes one more of the eight calls that may be nested. */
RUNTIME_FUNCTION __u64 runtime_hash(const struct runtime_text *text, __u64 size, __u64 hash)
{
	return text ? runtime_hash_text(text, size, hash) : 0;
}

WALK_INLINE __u64 runtime_sent_key(const struct runtime_call *call, __u64 id)
{
	return RUNTIME_SENT_KEY(call->walker->runtime.process.runtime, id);
}

/* Whether user space has yet to be told of the ID. It forgets now and then, and is told again. */
WALK_INLINE bool runtime_id_is_new(const struct runtime_call *call, __u64 id)
{
	struct runtime_memory *memory = runtime_shared(call);
	__u64 key = runtime_sent_key(call, id);
	const __u64 *ways;

	if (!memory)
		return false;
	ways = memory->sent[bounded_index(id, RUNTIME_SENT_BUCKETS)];
	return SHARED_READ(ways[0]) != key && SHARED_READ(ways[1]) != key &&
	       SHARED_READ(ways[2]) != key && SHARED_READ(ways[3]) != key;
}

/* Call it once all of the ID's records have been sent. Its low bits should be well mixed. */
WALK_INLINE void runtime_note_sent(const struct runtime_call *call, __u64 id)
{
	struct runtime_memory *memory = runtime_shared(call);
	__u64 *ways;

	if (!memory)
		return;
	ways = memory->sent[bounded_index(id, RUNTIME_SENT_BUCKETS)];
	for (int way = RUNTIME_SENT_WAYS - 1; way; way--)
		SHARED_WRITE(ways[way], SHARED_READ(ways[way - 1]));
	SHARED_WRITE(ways[0], runtime_sent_key(call, id));
}

WALK_INLINE void runtime_fill_header(const struct runtime_call *call, struct runtime_record *record,
				     __u64 id)
{
	record->type = RECORD_RUNTIME;
	record->pid = call->walker->runtime.pid;
	record->runtime = call->walker->runtime.process.runtime;
	record->id = id;
}

/*
 * For a side stack: sends a record to the runtime's `learn`. The caller has filled `kind`, `detail`
 * and what follows the header. False if the ring is full: the next sample with this ID tries again.
 */
WALK_INLINE bool runtime_send(const struct runtime_call *call, struct runtime_record *record,
			      __u64 id, __u64 size)
{
	runtime_fill_header(call, record, id);
	return runtime_output(call, false, record, size);
}

/* For a step: sends the one record of an ID that is new. */
WALK_INLINE void runtime_send_new(const struct runtime_call *call, struct runtime_record *record,
				  __u64 id, __u64 size)
{
	runtime_fill_header(call, record, id);
	if (runtime_output(call, true, record, size))
		runtime_note_sent(call, id);
}

WALK_INLINE void runtime_send_if_new(const struct runtime_call *call, struct runtime_record *record,
				     __u64 id, __u64 size)
{
	if (runtime_id_is_new(call, id))
		runtime_send_new(call, record, id, size);
}

/* For a step: makes the current frame a tagged one. Without this call it is a native address. */
WALK_INLINE void runtime_tag_frame(const struct runtime_call *call, __u64 value, __u64 second)
{
	struct walker *walker = call->walker;

	walker->frame[0] = TAGGED_WORD | (second ? TAGGED_HAS_SECOND : 0) |
			   (__u64)walker->runtime.process.runtime << TAGGED_VALUE_BITS |
			   (value & TAGGED_VALUE_MASK);
	walker->frame[1] = second;
}

/* For a step: leaves the current frame out of the stack. */
WALK_INLINE void runtime_hide_frame(const struct runtime_call *call)
{
	call->walker->frame[0] = 0;
}

/* The ID in a side stack for a function with this hash. */
WALK_INLINE __u64 side_id(__u64 hash)
{
	hash &= SIDE_ID_MASK;
	return hash < SIDE_FIRST_ID ? hash + SIDE_FIRST_ID : hash;
}

/* Empties the side stack. It is empty when a walk begins. */
WALK_INLINE void side_clear(const struct runtime_call *call)
{
	word_list_clear(&call->walker->lists[LIST_SIDE], runtime_config(call)->hash_seed);
	call->walker->runtime.pending = 0;
}

/*
 * Adds the next frame towards the root. Returns false if the stack is full. Until the next call the
 * word stays in `pending`, where SIDE_WORD_ENTRY can still be added to it.
 */
RUNTIME_SHARED(side_add, (word), __u64 word)
{
	struct word_list *list = &call->walker->lists[LIST_SIDE];
	__u64 *pending = &call->walker->runtime.pending;

	if (*pending) {
		if (list->depth + 1 >= runtime_config(call)->max_depth) {
			*pending = SIDE_TRUNCATED;
			return false;
		}
		word_list_push(list, *pending);
	}
	*pending = word;
	return true;
}

/* Ends a walk, and returns whether it had frames. The root's word must have SIDE_WORD_ENTRY. */
RUNTIME_SHARED(side_finish, (reached_root), __u64 reached_root)
{
	const __u64 *pending = &call->walker->runtime.pending;

	if (!*pending)
		return false;
	if (*pending != SIDE_TRUNCATED && (!reached_root || !(*pending & SIDE_WORD_ENTRY)))
		side_add(call, SIDE_TRUNCATED);
	return word_list_push(&call->walker->lists[LIST_SIDE], *pending);
}

WALK_INLINE __u64 runtime_variable_address(const struct runtime_call *call,
					   const struct runtime_variable *variable)
{
	__u64 address = call->walker->runtime.process.base + variable->distance;

	return variable->is_indirect ? runtime_read_word(call, address) : address;
}

/* For a side stack: where the thread has its block of the runtime's thread-local variables. */
WALK_INLINE __u64 runtime_storage_address(const struct runtime_call *call,
					  const struct runtime_storage *storage)
{
	const struct runtime_scratch *runtime = &call->walker->runtime;
	__u64 slot = 0;

	if (storage->kind != STORAGE_FIXED)
		slot = runtime_read_word(call, runtime->process.base + storage->slot);
	if (storage->kind != STORAGE_MODULE)
		return runtime->thread_pointer + slot + storage->offset;
	/* On x86-64, the second word at the thread pointer is the table, in glibc and in musl. */
	return runtime_read_word(call, runtime_read_word(call, runtime->thread_pointer + 8) +
					       slot * storage->stride);
}
