#include "support/unit.h"

#include <zlib.h>

#include "base/cleanup.h"
#include "elf/zlib_reader.h"

/* The longer goes to ISA-L where that is installed, and has several checkpoints. */
static const size_t sizes[] = { 200000, 3000000 };

struct packed {
	uint8_t *content;
	struct binary *file;
	struct zlib_reader *reader;
};

static void packed_deinit(struct packed *packed)
{
	zlib_reader_destroy(packed->reader);
	binary_unref(packed->file);
	free(packed->content);
}

/* `kept` is the share of the compressed bytes that the file has. */
static struct packed pack(size_t size, size_t claimed_size, double kept)
{
	struct packed packed = { .content = xmalloc(size) };
	uLongf stored = compressBound(size);
	AUTO_FREE uint8_t *bytes = xmalloc(stored);
	unsigned seed = 1;

	for (size_t i = 0; i < size; i++)
		packed.content[i] =
			i > 30000 && i % 64 < 40 ? packed.content[i - 30000] : rand_r(&seed) % 16;
	assert_int_equal(compress2(bytes, &stored, packed.content, size, 1), Z_OK);
	stored = (uLongf)((double)stored * kept);
	packed.file = binary_from_memory(bytes, stored, "packed");
	packed.reader = zlib_reader_create(
		&(struct zlib_stream){ packed.file, 0, stored, claimed_size }, false);
	return packed;
}

static bool reads_truly(const struct packed *packed, size_t offset, size_t size)
{
	AUTO_FREE uint8_t *buffer = xmalloc(size + 1);

	if (!zlib_reader_read(packed->reader, offset, buffer, size))
		return false;
	assert_memory_equal(buffer, packed->content + offset, size);
	return true;
}

TEST(any_range_reads_as_it_was_in_any_order)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		AUTO(packed_deinit) struct packed packed = pack(sizes[i], sizes[i], 1);
		unsigned seed = 2;

		for (int round = 0; round < 200; round++) {
			size_t offset = rand_r(&seed) % sizes[i];
			size_t size = rand_r(&seed) % (round % 2 ? 100 : 150000);

			assert_true(reads_truly(&packed, offset, MIN(size, sizes[i] - offset)));
		}
		assert_true(reads_truly(&packed, 0, sizes[i]));
	}
}

TEST(a_stream_that_is_cut_short_keeps_its_beginning)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		AUTO(packed_deinit) struct packed packed = pack(sizes[i], sizes[i], 0.6);

		assert_false(reads_truly(&packed, sizes[i] - 10, 10));
		assert_true(reads_truly(&packed, 0, sizes[i] / 3));
		assert_false(reads_truly(&packed, 0, sizes[i]));
	}
}

TEST(a_stream_that_claims_more_than_it_has_gives_what_it_has)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		AUTO(packed_deinit) struct packed packed = pack(sizes[i], 2 * sizes[i], 1);

		assert_false(reads_truly(&packed, sizes[i] - 1, 2));
		assert_true(reads_truly(&packed, 0, sizes[i]));
	}
}
