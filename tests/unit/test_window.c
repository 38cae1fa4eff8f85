#include "support/unit.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "elf/window.h"

enum {
	FILE_SIZE = 1 << 20,
	PART_START = 1000,
	PART_SIZE = FILE_SIZE - 2 * PART_START,
};

static uint8_t *random_bytes(void)
{
	uint8_t *bytes = xmalloc(FILE_SIZE);
	unsigned seed = 1;

	for (size_t i = 0; i < FILE_SIZE; i++)
		bytes[i] = rand_r(&seed);
	return bytes;
}

static size_t bytes_held(const struct window *window)
{
	size_t held = 0;

	for (size_t i = 0; i < WINDOW_VIEWS; i++)
		held += window->views[i].size;
	return held;
}

TEST(any_range_reads_as_it_is_in_any_order)
{
	AUTO_FREE uint8_t *content = random_bytes();
	struct binary *file = binary_from_memory(content, FILE_SIZE, "content");
	struct window window = window_over(file, PART_START, PART_SIZE);
	unsigned seed = 2;

	for (int i = 0; i < 5000; i++) {
		/* A few more places than there are views, so that some are kept and some not. */
		size_t at = PART_SIZE - 1 - rand_r(&seed) % 9 * 100000 - rand_r(&seed) % 5000;
		size_t size = 1 + rand_r(&seed) % (i % 10 ? 100 : 200000);
		struct cursor in = window_read(&window, at, size);

		assert_int_equal(in.size, MIN(size, PART_SIZE - at));
		assert_memory_equal(in.data, content + PART_START + at, in.size);
	}
	assert_true(window_read(&window, PART_SIZE, 1).failed);
	window_deinit(&window);
	binary_unref(file);
}

TEST(small_reads_are_kept_and_large_ones_are_not)
{
	AUTO_FREE uint8_t *content = random_bytes();
	struct binary *file = binary_from_memory(content, FILE_SIZE, "content");
	struct window window = window_over(file, 0, FILE_SIZE);
	const uint8_t *first = window_read(&window, 0, 8).data;

	for (size_t i = 1; i < 4; i++)
		window_read(&window, i * 200000, 200000);
	assert_ptr_equal(window_read(&window, 0, 8).data, first);
	assert_in_range(bytes_held(&window), 8, 10000);
	window_deinit(&window);
	binary_unref(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_range_reads_as_it_is_in_any_order),
		cmocka_unit_test(small_reads_are_kept_and_large_ones_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
