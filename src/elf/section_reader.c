/*
 * A deflate stream can be read only forwards. To go back, the reader keeps copies of zlib's
 * state (some 40 KB each) at intervals, and resumes from the nearest.
 */
#include "elf/section_reader.h"

#include <elf.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/text.h"

enum {
	INPUT_SIZE = 16 << 10,
	SKIP_SIZE = 64 << 10,
	MIN_CHECKPOINT_GAP = 256 << 10,
	MAX_CHECKPOINTS = 64,
	CHECKPOINT_MEMORY = 40 << 10,
};

/* Unpacking this much takes seconds, which is as long as a hostile file may hold us up. */
#define MAX_UNPACKED_SIZE (UINT64_C(2) << 30)

struct section_reader {
	struct binary *binary;
	uint64_t start; /* in the file, after any compression header */
	uint64_t stored_size;
	uint64_t size;
	bool deflated;

	z_stream *stream;
	ARRAY(z_stream *) checkpoints; /* at multiples of `gap`, from 1 */
	uint64_t gap;
	uint64_t damaged_at;
	uint8_t *input;
};

static bool read_compression_header(struct section_reader *reader, size_t word, bool is_gnu)
{
	size_t size = is_gnu ? 12 : 3 * word;
	uint8_t header[sizeof(Elf64_Chdr)];
	struct cursor in = cursor_over(header, size);

	if (reader->stored_size < size || !binary_read(reader->binary, reader->start, header, size))
		return false;
	reader->start += size;
	reader->stored_size -= size;
	if (is_gnu) {
		reader->deflated = !memcmp(header, "ZLIB", 4);
		cursor_seek(&in, 4);
		reader->size = __builtin_bswap64(cursor_u64(&in));
	} else {
		reader->deflated = cursor_u32(&in) == ELFCOMPRESS_ZLIB;
		cursor_seek(&in, word);
		reader->size = cursor_uint(&in, word);
	}
	reader->gap = MAX(reader->size / MAX_CHECKPOINTS, MIN_CHECKPOINT_GAP);
	return reader->deflated && reader->size <= MAX_UNPACKED_SIZE;
}

struct section_reader *section_reader_create(const struct elf_layout *layout,
					     const struct elf_section *section)
{
	uint64_t file_size = binary_size(layout->binary);
	AUTO_PTR(section_reader) struct section_reader *reader = NULL;
	bool is_gnu;

	if (!section || section->type == SHT_NOBITS || section->offset > file_size ||
	    section->size > file_size - section->offset)
		return NULL;
	reader = xmalloc(sizeof(*reader));
	*reader = (struct section_reader){
		.binary = layout->binary,
		.start = section->offset,
		.stored_size = section->size,
		.size = section->size,
		.damaged_at = UINT64_MAX,
	};
	is_gnu = text_starts_with(section->name, ".zdebug_");
	if ((is_gnu || (section->flags & SHF_COMPRESSED)) &&
	    !read_compression_header(reader, layout->word_size, is_gnu))
		return NULL;
	return TAKE_PTR(reader);
}

static void stream_destroy(z_stream *stream)
{
	if (stream)
		inflateEnd(stream);
	free(stream);
}

/* A copy of `from` with no input pending, or a stream at the start if `from` is NULL. */
static z_stream *stream_create(z_stream *from)
{
	z_stream *stream = xcalloc(1, sizeof(*stream));

	if ((from ? inflateCopy(stream, from) : inflateInit(stream)) != Z_OK)
		alloc_fail();
	stream->avail_in = 0;
	/* The checksum is at the end, which is rarely reached, and it costs a tenth of the time. */
	inflateValidate(stream, 0);
	return stream;
}

void section_reader_destroy(struct section_reader *reader)
{
	if (!reader)
		return;
	stream_destroy(reader->stream);
	array_for_each(checkpoint, &reader->checkpoints)
		stream_destroy(*checkpoint);
	array_deinit(&reader->checkpoints);
	free(reader->input);
	free(reader);
}

uint64_t section_reader_size(const struct section_reader *reader)
{
	return reader->size;
}

size_t section_reader_memory(const struct section_reader *reader)
{
	return reader->stream ? INPUT_SIZE + (reader->checkpoints.len + 1) * CHECKPOINT_MEMORY : 0;
}

static bool refill(struct section_reader *reader)
{
	z_stream *stream = reader->stream;
	size_t size = MIN(reader->stored_size - stream->total_in, INPUT_SIZE);

	if (!binary_read(reader->binary, reader->start + stream->total_in, reader->input, size))
		return false;
	stream->next_in = reader->input;
	stream->avail_in = size;
	return true;
}

static bool inflate_next(struct section_reader *reader, uint8_t *buffer, size_t size)
{
	z_stream *stream = reader->stream;
	uint64_t end = stream->total_out + size;

	stream->next_out = buffer;
	while (stream->total_out < end) {
		uint64_t checkpoint = (reader->checkpoints.len + 1) * reader->gap;
		int status;

		if (!stream->avail_in && !refill(reader))
			return false;
		stream->avail_out = MIN(end, checkpoint) - stream->total_out;
		status = inflate(stream, Z_NO_FLUSH);
		if (status != Z_OK && (status != Z_STREAM_END || stream->total_out < end)) {
			reader->damaged_at = stream->total_out;
			return false;
		}
		if (stream->total_out == checkpoint)
			array_push(&reader->checkpoints, stream_create(stream));
	}
	return true;
}

static bool inflate_seek(struct section_reader *reader, uint64_t offset)
{
	size_t passed = MIN(offset / reader->gap, reader->checkpoints.len);
	AUTO_FREE uint8_t *skipped = xmalloc(SKIP_SIZE);

	if (!reader->input)
		reader->input = xmalloc(INPUT_SIZE);
	if (!reader->stream || reader->stream->total_out > offset ||
	    reader->stream->total_out < passed * reader->gap) {
		stream_destroy(reader->stream);
		reader->stream =
			stream_create(passed ? reader->checkpoints.items[passed - 1] : NULL);
	}
	while (reader->stream->total_out < offset)
		if (!inflate_next(reader, skipped,
				  MIN(offset - reader->stream->total_out, SKIP_SIZE)))
			return false;
	return true;
}

bool section_reader_read(struct section_reader *reader, uint64_t offset, void *buffer, size_t size)
{
	if (offset > reader->size || size > reader->size - offset ||
	    offset + size > reader->damaged_at)
		return false;
	if (!reader->deflated)
		return binary_read(reader->binary, reader->start + offset, buffer, size);
	return inflate_seek(reader, offset) && inflate_next(reader, buffer, size);
}

void *elf_read_section(const struct elf_layout *layout, const struct elf_section *section,
		       size_t *size)
{
	AUTO_PTR(section_reader) struct section_reader *reader = NULL;
	AUTO_FREE char *data = NULL;

	reader = section_reader_create(layout, section);
	if (!reader || reader->size > ELF_READ_LIMIT)
		return NULL;
	reader->gap = reader->size + 1; /* one pass needs no checkpoints */
	data = xmalloc(reader->size + 1);
	data[reader->size] = '\0';
	if (!section_reader_read(reader, 0, data, reader->size))
		return NULL;
	*size = reader->size;
	return TAKE_PTR(data);
}
