#include "import/decode.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/units.h"
#include "import/limits.h"

#define GZIP_MAGIC "\x1f\x8b"

struct gunzip {
	z_stream stream;
	uint64_t packed;
	uint64_t unpacked;
	bool between_members;
};

static struct source *wrap(struct source *inner, ssize_t (*read)(struct source *, char *, size_t))
{
	return xmemdup(&(struct source){ .data = "", .read = read, .inner = inner },
		       sizeof(struct source));
}

static void gunzip_release(void *state)
{
	inflateEnd(&((struct gunzip *)state)->stream);
	free(state);
}

static uint64_t unpacked_limit(const struct gunzip *gunzip)
{
	return CLAMP(gunzip->packed * IMPORT_MAX_RATIO, IMPORT_FREE_UNPACKED, IMPORT_MAX_UNPACKED);
}

static ssize_t gunzip_read(struct source *source, char *buffer, size_t size)
{
	struct gunzip *gunzip = source->state;
	struct source *packed = source->inner;
	z_stream *stream = &gunzip->stream;

	stream->next_out = (Bytef *)buffer;
	stream->avail_out = size;
	while (stream->avail_out == size) {
		int status;

		/* `cat a.gz b.gz` is a gzip file too, and tapes pad one with zeros. */
		while (gunzip->between_members && source_starts_with(packed, "", 1))
			source_consume(packed, 1);
		if (!source_want(packed, 1) && gunzip->between_members)
			return 0;
		stream->next_in = (const Bytef *)packed->data;
		stream->avail_in = MIN(packed->size, UINT32_MAX);
		status = inflate(stream, Z_NO_FLUSH);
		gunzip->packed += (const char *)stream->next_in - packed->data;
		source_consume(packed, (const char *)stream->next_in - packed->data);
		gunzip->between_members = status == Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status == Z_BUF_ERROR)
			return error_set(&source->failure, "the gzip data is cut short");
		else if (status != Z_OK)
			return error_set(&source->failure, "the gzip data is damaged: %s",
					 stream->msg ?: zError(status));
	}
	gunzip->unpacked += size - stream->avail_out;
	if (gunzip->unpacked > unpacked_limit(gunzip))
		return error_set(
			&source->failure,
			"it unpacks to more than the limit of %s for its size; if that is right, pipe it through zcat",
			units_size(unpacked_limit(gunzip)).text);
	return (ssize_t)(size - stream->avail_out);
}

static void refuse_other_packing(struct source *source)
{
	static const struct {
		const char *magic, *name, *unpacker;
	} others[] = {
		{ "\x28\xb5\x2f\xfd", "zstd", "zstdcat" },
		{ "\xfd\x37zXZ", "xz", "xzcat" },
		{ "BZh91AY&SY", "bzip2", "bzcat" },
		{ "PK\x03\x04", "zip", "unzip -p" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!source_starts_with(source, others[i].magic, strlen(others[i].magic)))
			continue;
		error_set(&source->failure, "it is packed with %s; pipe it through %s",
			  others[i].name, others[i].unpacker);
		source_fail(source);
	}
}

struct source *decode_packing(struct source *source)
{
	struct gunzip *gunzip;

	if (!source_starts_with(source, GZIP_MAGIC, 2)) {
		refuse_other_packing(source);
		return source;
	}
	gunzip = xcalloc(1, sizeof(*gunzip));
	if (inflateInit2(&gunzip->stream, 16 + MAX_WBITS) != Z_OK)
		alloc_fail();
	source = wrap(source, gunzip_read);
	source->state = gunzip;
	source->release = gunzip_release;
	return source;
}

static uint32_t unit_at(const struct source *source, size_t index, bool big_endian)
{
	const unsigned char *bytes = (const unsigned char *)source->data + index * 2;

	return bytes[!big_endian] << 8 | bytes[big_endian];
}

/* iconv() would need glibc's gconv modules, which a static build and most containers lack. */
static ssize_t utf16_read(struct source *wide, bool big_endian, char *buffer, size_t size)
{
	size_t used = 0;

	while (size - used >= 4 && source_want(wide, 2)) {
		uint32_t code = unit_at(wide, 0, big_endian);

		if (code >> 10 == 0x36 && source_want(wide, 4) &&
		    unit_at(wide, 1, big_endian) >> 10 == 0x37) {
			code = 0x10000 + ((code & 0x3ff) << 10) +
			       (unit_at(wide, 1, big_endian) & 0x3ff);
			source_consume(wide, 2);
		}
		if (wide->failed)
			break;
		source_consume(wide, 2);
		used += text_encode(code, buffer + used);
	}
	return (ssize_t)used;
}

static ssize_t utf16_little_read(struct source *source, char *buffer, size_t size)
{
	return utf16_read(source->inner, false, buffer, size);
}

static ssize_t utf16_big_read(struct source *source, char *buffer, size_t size)
{
	return utf16_read(source->inner, true, buffer, size);
}

static bool is_utf16(struct source *source, bool big_endian)
{
	size_t units, ascii = 0;

	source_want(source, 512);
	units = MIN(source->size, 512) / 2;
	for (size_t i = 0; i < units; i++) {
		uint32_t unit = unit_at(source, i, big_endian);

		ascii += unit && unit < 0x80;
	}
	return units && (unit_at(source, 0, big_endian) == 0xfeff || ascii * 2 > units);
}

struct source *decode_text(struct source *source)
{
	if (is_utf16(source, false))
		return wrap(source, utf16_little_read);
	return is_utf16(source, true) ? wrap(source, utf16_big_read) : source;
}
