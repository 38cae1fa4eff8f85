#include "export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	MEMORY_LEVEL = 8,
	STEP = 1 << 15,
};

void gzip_write(struct writer *out, const void *data, size_t size)
{
	z_stream stream = { .next_in = data };
	int status;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_fail();
	do {
		if (!stream.avail_in) {
			stream.avail_in = MIN(size, STEP);
			size -= stream.avail_in;
		}
		stream.next_out = (Bytef *)writer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = deflate(&stream, size ? Z_NO_FLUSH : Z_FINISH);
		out->len += STEP - stream.avail_out;
	} while (status == Z_OK);
	deflateEnd(&stream);
}
