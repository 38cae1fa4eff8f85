#include "support/unit.h"

#include <zlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/writer.h"
#include "elf/zlib_reader.h"

/* The longer goes to ISA-L where that is installed, and has several checkpoints. */
static const size_t sizes[] = { 100000, 3000000 };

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

static void add_stored_block(struct writer *out, const uint8_t *bytes, uint16_t size, bool sound)
{
	const uint16_t sizes_twice[] = { size, sound ? ~size : size };

	writer_char(out, 0);
	writer_bytes(out, sizes_twice, sizeof(sizes_twice));
	writer_bytes(out, bytes, sound ? size : 0);
}

TEST(nothing_is_read_past_damage_at_the_end_of_a_block)
{
	enum {
		PIECE = 32 << 10,
		SIZE = 32 * PIECE
	};

	for (size_t damage = PIECE; damage <= 8 * PIECE; damage += PIECE) {
		AUTO(packed_deinit) struct packed packed = { .content = xcalloc(1, SIZE) };
		AUTO(writer_deinit) struct writer out = { 0 };

		writer_bytes(&out, "\x78\x01", 2);
		for (size_t at = 0; at < SIZE; at += PIECE) {
			if (at == damage)
				add_stored_block(&out, packed.content, PIECE, false);
			add_stored_block(&out, packed.content, PIECE, true);
		}
		packed.file = binary_from_memory(out.data, out.len, "packed");
		packed.reader = zlib_reader_create(
			&(struct zlib_stream){ packed.file, 0, out.len, SIZE }, false);
		assert_false(reads_truly(&packed, damage + 200000, 10));
		assert_true(reads_truly(&packed, 0, damage));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_range_reads_as_it_was_in_any_order),
		cmocka_unit_test(a_stream_that_is_cut_short_keeps_its_beginning),
		cmocka_unit_test(a_stream_that_claims_more_than_it_has_gives_what_it_has),
		cmocka_unit_test(nothing_is_read_past_damage_at_the_end_of_a_block),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
