/*
 * zstd's state cannot be copied as zlib's is, so such a section is unpacked whole when first read.
 */
#include "elf/section_reader.h"

#include <elf.h>

#if HAVE_ZSTD
#include <zstd.h>
#define ZSTD_IS_BUILT true
#else
#define ZSTD_IS_BUILT false
#endif

#include "base/cursor.h"
#include "base/dynlib.h"
#include "base/text.h"
#include "elf/refusals.h"
#include "elf/zlib_reader.h"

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
	bool one_pass;
	bool damaged;
	uint8_t *whole;
	struct zlib_reader *zlib;
};

static bool read_compression_header(struct section_reader *reader, size_t word, bool is_gnu)
{
	size_t size = is_gnu ? 12 : 3 * word;
	uint8_t header[sizeof(Elf64_Chdr)] = { 0 };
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
	};
	is_gnu = text_starts_with(section->name, ".zdebug_");
	if ((is_gnu || (section->flags & SHF_COMPRESSED)) &&
	    !read_compression_header(reader, layout->word_size, is_gnu))
		return NULL;
	return TAKE_PTR(reader);
}

void section_reader_destroy(struct section_reader *reader)
{
	if (!reader)
		return;
	zlib_reader_destroy(reader->zlib);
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
	return reader->zlib ? zlib_reader_memory(reader->zlib) : 0;
}

static struct zlib_reader *open_zlib(struct section_reader *reader)
{
	const struct zlib_stream stream = { reader->layout->binary, reader->start,
					    reader->stored_size, reader->size };

	if (!reader->zlib)
		reader->zlib = zlib_reader_create(&stream, reader->one_pass);
	return reader->zlib;
}

#if HAVE_ZSTD
static void unpack_zstd(struct section_reader *reader)
{
	struct {
		DYNLIB_POINTER(ZSTD_decompress);
	} api;
	uint64_t refusals = elf_refusals();
	const struct dynlib_symbol symbol = DYNLIB_SYMBOL(&api, ZSTD_decompress);
	AUTO_FREE void *packed = elf_read_range(reader->layout, reader->start, reader->stored_size);
	AUTO_FREE uint8_t *whole = xmalloc(reader->size + 1);

	if (packed && dynlib_load("libzstd.so.1", &symbol, 1, NULL) == 0 &&
	    api.ZSTD_decompress(whole, reader->size, packed, reader->stored_size) == reader->size)
		reader->whole = TAKE_PTR(whole);
	else
		reader->damaged = elf_refusals() == refusals;
}
#endif

bool section_reader_read(struct section_reader *reader, uint64_t offset, void *buffer, size_t size)
{
	if (offset > reader->size || size > reader->size - offset || reader->damaged)
		return false;
	if (reader->compression == STORED)
		return binary_read(reader->layout->binary, reader->start + offset, buffer, size);
	if (reader->compression == ZLIB)
		return zlib_reader_read(open_zlib(reader), offset, buffer, size);
#if HAVE_ZSTD
	if (!reader->whole && memory_admit(MEMORY_DEBUG_DATA, reader->size + reader->stored_size))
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
	if (!reader || reader->size > ELF_READ_LIMIT || !elf_may_read(reader->size))
		return NULL;
	reader->one_pass = true;
	data = xmalloc(reader->size + 1);
	data[reader->size] = '\0';
	if (!section_reader_read(reader, 0, data, reader->size))
		return NULL;
	*size = reader->size;
	return TAKE_PTR(data);
}
