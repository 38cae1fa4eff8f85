#include "runtime/name_cache.h"
#include "support/unit.h"

static void add(struct name_cache *cache, uint64_t number, const char *name)
{
	name_cache_add(cache, (struct name_cache_key){ { 0, 0, 0, number } },
		       (struct cached_name){ name, "app.js", number });
}

/* Empty if there is none. */
static const char *name_of(const struct name_cache *cache, uint64_t number)
{
	struct cached_name found;

	if (!name_cache_find(cache, (struct name_cache_key){ { 0, 0, 0, number } }, &found))
		return "";
	assert_string_equal(found.file, "app.js");
	assert_int_equal(found.start, number);
	return found.name;
}

TEST(a_name_from_a_doubted_read_does_not_serve_again)
{
	struct name_cache cache;

	name_cache_init(&cache);
	add(&cache, 1, "parse");
	name_cache_confirm(&cache);
	add(&cache, 2, "torn");
	name_cache_drop_unconfirmed(&cache);
	assert_string_equal(name_of(&cache, 1), "parse");
	assert_string_equal(name_of(&cache, 2), "");
	add(&cache, 2, "print");
	assert_string_equal(name_of(&cache, 2), "print");
	name_cache_deinit(&cache);
}

TEST(a_doubted_name_is_dropped_even_if_it_made_the_cache_start_over)
{
	struct name_cache cache;
	uint64_t number = 0;

	name_cache_init(&cache);
	do {
		name_cache_confirm(&cache);
		add(&cache, ++number, "parse");
	} while (*name_of(&cache, 1) && number < 100000);
	assert_string_equal(name_of(&cache, 1), "");
	assert_string_equal(name_of(&cache, number), "parse");
	name_cache_drop_unconfirmed(&cache);
	assert_string_equal(name_of(&cache, number), "");
	name_cache_deinit(&cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_from_a_doubted_read_does_not_serve_again),
		cmocka_unit_test(a_doubted_name_is_dropped_even_if_it_made_the_cache_start_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
