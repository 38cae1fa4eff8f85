/*
 * Finds the line at which a frame stands. An iseq has an entry for each stretch of instructions on
 * one line, and an index that counts the entries which start at or before a position. That index is
 * private to Ruby's iseq.c, and has not changed since 2.6.
 */
#pragma once

#include "runtime/ruby/state.h"

/* The counts for the first positions are stored as they are: nine to a word, of 7 bits each. */
#define RUBY_DIRECT_POSITIONS 54
#define RUBY_BLOCK_POSITIONS 512

/* The other positions have a bit each. */
struct ruby_index_block {
	__u64 count;	   /* before this block, in the low half */
	__u64 word_counts; /* from there to each word but the first, in 9 bits each */
	__u64 bits[RUBY_BLOCK_POSITIONS / 64];
};

WALK_INLINE __u64 ruby_count_bits(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

WALK_INLINE __u64 ruby_count_entries(const struct runtime_call *call, __u64 index, __u64 position)
{
	__u64 *head = ruby_state_of(call)->object, block, word, bits;

	if (position < RUBY_DIRECT_POSITIONS)
		return runtime_read_word(call, index + position / 9 * 8) >> position % 9 * 7 & 0x7f;
	position -= RUBY_DIRECT_POSITIONS;
	block = index + RUBY_DIRECT_POSITIONS / 9 * sizeof(__u64) +
		position / RUBY_BLOCK_POSITIONS * sizeof(struct ruby_index_block);
	word = position % RUBY_BLOCK_POSITIONS / 64;
	if (!runtime_read(call, head, 2 * sizeof(*head), block))
		return 0;
	bits = runtime_read_word(call, block + (2 + word) * 8) << (63 - position % 64);
	return (__u32)head[0] + (word ? head[1] >> (word - 1) * 9 & 0x1ff : 0) +
	       ruby_count_bits(bits);
}

/* The line in the iseq in `body`, or 0 if the pc is not in it: YJIT sets it only for calls. */
RUNTIME_SHARED(ruby_find_for_lines, (pc), __u64 pc)
{
	const struct ruby_layout *layout = ruby_layout_of(call);
	struct ruby_state *ruby = ruby_state_of(call);
	__u64 position = (pc - ruby->body[RUBY_BODY_CODE]) / 8, entry = 0;
	__u32 count = RUBY_BODY_FIELD(__u32, ruby, layout->body_line_count), line = 0;

	if (position > RUBY_BODY_FIELD(__u32, ruby, RUBY_BODY_CODE_SIZE))
		return 0;
	/* The pc has already moved past the instruction that is running. */
	if (count > 1)
		entry = ruby_count_entries(call,
					   RUBY_BODY_FIELD(__u64, ruby, layout->body_line_index),
					   position - !!position) -
			1;
	if (entry < count)
		runtime_read(call, &line, sizeof(line),
			     RUBY_BODY_FIELD(__u64, ruby, layout->body_lines) +
				     entry * RUBY_LINE_ENTRY_SIZE);
	return line;
}
