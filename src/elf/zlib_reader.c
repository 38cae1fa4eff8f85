/*
 * A deflate stream can be read only forwards. The last block that was unpacked is kept, since small
 * reads come close together. To go further back, the reader keeps copies of the unpacker's state at
 * intervals, and resumes from the nearest.
 */
#include "elf/zlib_reader.h"

#include <string.h>

#include "base/array.h"
#include "base/cpu_account.h"
#include "elf/deflate.h"

enum {
	HEADER_SIZE = 2,
	INPUT_SIZE = 64 << 10,
	BLOCK_SIZE = 64 << 10,
	LONG_STREAM = 128 << 10,
	SLOW_STREAM = 16 << 20, /* takes tens of milliseconds to unpack */
	MIN_CHECKPOINT_BLOCKS = 4,
	MAX_CHECKPOINTS = 32,
};

/* A place in the stream, at the end of a block. */
struct position {
	struct deflate_state *state;
	uint64_t read;
	uint64_t unpacked;
};

struct zlib_reader {
	struct zlib_stream stream;
	struct position at;
	ARRAY(struct position) checkpoints; /* at multiples of `gap`, from 1 */
	uint64_t gap;
	uint64_t damaged_at;
	struct deflate_buffers buffers;
	size_t block_size; /* the block ends at `at` */
	uint8_t block[BLOCK_SIZE];
	uint8_t input[INPUT_SIZE];
};

struct zlib_reader *zlib_reader_create(const struct zlib_stream *stream, bool one_pass)
{
	uint64_t blocks = MAX(stream->size / BLOCK_SIZE / MAX_CHECKPOINTS, MIN_CHECKPOINT_BLOCKS);
	struct zlib_reader *reader = xmalloc(sizeof(*reader));

	memset(reader, 0, offsetof(struct zlib_reader, block));
	reader->stream = *stream;
	reader->gap = one_pass ? UINT64_MAX : blocks * BLOCK_SIZE;
	reader->damaged_at = stream->stored_size < HEADER_SIZE ? 0 : UINT64_MAX;
	return reader;
}

void zlib_reader_destroy(struct zlib_reader *reader)
{
	if (!reader)
		return;
	deflate_state_destroy(reader->at.state);
	array_for_each(checkpoint, &reader->checkpoints)
		deflate_state_destroy(checkpoint->state);
	array_deinit(&reader->checkpoints);
	free(reader);
}

size_t zlib_reader_memory(const struct zlib_reader *reader)
{
	size_t each = reader->at.state ? deflate_state_memory(reader->at.state) : 0;

	return sizeof(*reader) + (reader->checkpoints.len + 1) * each;
}

static struct position copy_position(struct position position)
{
	position.state = deflate_state_copy(position.state);
	return position;
}

/* Goes to the last checkpoint at or before `offset`, unless it is quicker to read on. */
static void approach(struct zlib_reader *reader, uint64_t offset)
{
	size_t passed = MIN(offset / reader->gap, reader->checkpoints.len);
	struct position *at = &reader->at;

	if (at->state && offset >= at->unpacked - reader->block_size &&
	    at->unpacked >= passed * reader->gap)
		return;
	deflate_state_destroy(at->state);
	if (passed)
		*at = copy_position(reader->checkpoints.items[passed - 1]);
	else
		*at = (struct position){ deflate_state_create(reader->stream.size >= LONG_STREAM),
					 HEADER_SIZE, 0 };
	reader->block_size = reader->buffers.in_size = 0;
}

/* Returns whether it got anywhere. */
static bool unpack_some(struct zlib_reader *reader)
{
	struct deflate_buffers *buffers = &reader->buffers;
	const struct zlib_stream *stream = &reader->stream;
	struct deflate_buffers before;
	bool sound;

	if (!buffers->in_size) {
		size_t size = MIN(stream->stored_size - reader->at.read, INPUT_SIZE);

		if (!binary_read(stream->binary, stream->start + reader->at.read, reader->input,
				 size))
			return false;
		buffers->in = reader->input;
		buffers->in_size = size;
	}
	before = *buffers;
	sound = deflate_unpack(reader->at.state, buffers);
	reader->at.read += (int64_t)before.in_size - buffers->in_size;
	return sound && (buffers->in_size < before.in_size || buffers->out_size < before.out_size);
}

static void unpack_block(struct zlib_reader *reader)
{
	size_t size = MIN(reader->stream.size - reader->at.unpacked, BLOCK_SIZE);
	struct deflate_buffers *buffers = &reader->buffers;
	bool sound = true;

	buffers->out = reader->block;
	buffers->out_size = size;
	while (sound && buffers->out_size)
		sound = unpack_some(reader);
	reader->block_size = size - buffers->out_size;
	reader->at.unpacked += reader->block_size;
	/* ISA-L may report damage just past a full block, and would then go on as if it had not. */
	if (!sound)
		reader->damaged_at = reader->at.unpacked;
	else if (reader->at.unpacked / reader->gap > reader->checkpoints.len)
		array_push(&reader->checkpoints, copy_position(reader->at));
}

bool zlib_reader_read(struct zlib_reader *reader, uint64_t offset, void *buffer, size_t size)
{
	const uint64_t end = offset + size;

	while (offset < end && end <= reader->damaged_at) {
		size_t count;

		approach(reader, offset);
		if (offset >= reader->at.unpacked) {
			size_t checkpoints = reader->checkpoints.len;

			unpack_block(reader);
			/* The way to a far offset is long. A new checkpoint is a place to rest. */
			if (reader->stream.size >= SLOW_STREAM &&
			    reader->checkpoints.len > checkpoints &&
			    offset >= reader->at.unpacked && cpu_account_puts_off_reading())
				return false;
			continue;
		}
		count = MIN(end, reader->at.unpacked) - offset;
		memcpy(buffer, reader->block + reader->block_size - (reader->at.unpacked - offset),
		       count);
		buffer = (uint8_t *)buffer + count;
		offset += count;
	}
	return offset == end;
}
