#include "export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	MEMORY_LEVEL = 8,
	STEP = 1 << 15,
	/* In a smaller section, a code's table costs more than it saves. */
	SMALLEST_SECTION = 200,
};

static void deflate_section(z_stream *stream, struct writer *out, size_t size, int ending)
{
	do {
		if (!stream->avail_in) {
			stream->avail_in = MIN(size, STEP);
			size -= stream->avail_in;
		}
		stream->next_out = (Bytef *)writer_reserve(out, STEP);
		stream->avail_out = STEP;
		deflate(stream, size ? Z_NO_FLUSH : ending);
		out->len += STEP - stream->avail_out;
	} while (size || !stream->avail_out);
}

void gzip_write_sections(struct writer *out, const void *data, const size_t *ends, size_t count)
{
	z_stream stream = { .next_in = data };
	size_t done = 0;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_fail();
	for (size_t i = 0; i + 1 < count; i++) {
		if (ends[i] - done >= SMALLEST_SECTION) {
			deflate_section(&stream, out, ends[i] - done, Z_BLOCK);
			done = ends[i];
		}
	}
	deflate_section(&stream, out, ends[count - 1] - done, Z_FINISH);
	deflateEnd(&stream);
}

void gzip_write(struct writer *out, const void *data, size_t size)
{
	gzip_write_sections(out, data, &size, 1);
}
