/*
 * A deflate stream can be read only forwards. To go back, the reader keeps copies of zlib's
 * state (some 40 KB each) at intervals, and resumes from the nearest. zstd's state
 * cannot be copied, so such a section is unpacked whole when it is first read.
 */
#include "elf/section_reader.h"

#include <elf.h>
#include <zlib.h>

#if HAVE_ZSTD
#include <zstd.h>
#define ZSTD_IS_BUILT true
#else
#define ZSTD_IS_BUILT false
#endif

#include "base/cursor.h"
#include "base/dynlib.h"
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

enum compression {
	STORED,
	ZLIB = ELFCOMPRESS_ZLIB,
	ZSTD, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

struct section_reader {
	const struct elf_layout *layout;
	uint64_t start; /* in the file, after any compression header */
	uint64_t stored_size;
	uint64_t size;
	uint32_t compression;
	uint8_t *whole;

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

	if (reader->stored_size < size ||
	    !binary_read(reader->layout->binary, reader->start, header, size))
		return false;
	reader->start += size;
	reader->stored_size -= size;
	if (is_gnu) {
		reader->compression = memcmp(header, "ZLIB", 4) == 0 ? ZLIB : STORED;
		cursor_seek(&in, 4);
		reader->size = __builtin_bswap64(cursor_u64(&in));
	} else {
		reader->compression = cursor_u32(&in);
		cursor_seek(&in, word);
		reader->size = cursor_uint(&in, word);
	}
	reader->gap = MAX(reader->size / MAX_CHECKPOINTS, MIN_CHECKPOINT_GAP);
	if (reader->compression == ZSTD)
		return ZSTD_IS_BUILT && reader->size <= ELF_READ_LIMIT;
	return reader->compression == ZLIB && reader->size <= MAX_UNPACKED_SIZE;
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
		.layout = layout,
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
	free(reader->whole);
	free(reader);
}

uint64_t section_reader_size(const struct section_reader *reader)
{
	return reader->size;
}

size_t section_reader_memory(const struct section_reader *reader)
{
	if (reader->whole)
		return reader->size;
	return reader->stream ? INPUT_SIZE + (reader->checkpoints.len + 1) * CHECKPOINT_MEMORY : 0;
}

static bool refill(struct section_reader *reader)
{
	z_stream *stream = reader->stream;
	size_t size = MIN(reader->stored_size - stream->total_in, INPUT_SIZE);

	if (!binary_read(reader->layout->binary, reader->start + stream->total_in, reader->input,
			 size))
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

#if HAVE_ZSTD
static void unpack_zstd(struct section_reader *reader)
{
	struct {
		DYNLIB_POINTER(ZSTD_decompress);
	} api;
	const struct dynlib_symbol symbol = DYNLIB_SYMBOL(&api, ZSTD_decompress);
	AUTO_FREE void *packed = elf_read_range(reader->layout, reader->start, reader->stored_size);
	AUTO_FREE uint8_t *whole = xmalloc(reader->size + 1);

	if (packed && dynlib_load("libzstd.so.1", &symbol, 1, NULL) == 0 &&
	    api.ZSTD_decompress(whole, reader->size, packed, reader->stored_size) == reader->size)
		reader->whole = TAKE_PTR(whole);
	else
		reader->damaged_at = 0;
}
#endif

bool section_reader_read(struct section_reader *reader, uint64_t offset, void *buffer, size_t size)
{
	if (offset > reader->size || size > reader->size - offset ||
	    offset + size > reader->damaged_at)
		return false;
	if (reader->compression == STORED)
		return binary_read(reader->layout->binary, reader->start + offset, buffer, size);
	if (reader->compression == ZLIB)
		return inflate_seek(reader, offset) && inflate_next(reader, buffer, size);
#if HAVE_ZSTD
	if (!reader->whole)
		unpack_zstd(reader);
#endif
	if (reader->whole)
		memcpy(buffer, reader->whole + offset, size);
	return reader->whole;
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
