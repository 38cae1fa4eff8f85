#include "support/unit.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/intern.h"
#include "base/table.h"

struct pair {
	uint64_t key;
	uint64_t value;
};

TEST(table_agrees_with_an_array_through_insertions_and_removals)
{
	enum {
		KEYS = 500
	};
	AUTO(table_deinit) struct table table = TABLE_OF(struct pair, key);
	uint64_t expected[KEYS] = { 0 };
	unsigned seed = 1;

	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t key = rand_r(&seed) % KEYS;
		struct pair *pair = table_find(&table, &key);

		assert_int_equal(pair ? pair->value : 0, expected[key]);
		if (pair && rand_r(&seed) % 2) {
			table_remove(&table, pair);
			expected[key] = 0;
		} else {
			pair = table_insert(&table, &key, NULL);
			pair->value = expected[key] = step;
		}
	}
}

TEST(interned_strings_keep_their_ids_and_addresses)
{
	AUTO(intern_deinit) struct intern pool = { 0 };
	const char *first = intern_get(&pool, intern_string(&pool, "name 0"));
	char name[32];
	uint32_t id;

	assert_int_equal(intern_string(&pool, ""), 0);
	for (int i = 0; i < 40000; i++) {
		snprintf(name, sizeof(name), "name %d", i % 20000);
		assert_int_equal(intern_string(&pool, name), i % 20000 + 1);
	}
	assert_ptr_equal(intern_get(&pool, 1), first);
	assert_false(intern_find(&pool, "absent", 6, &id));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_an_array_through_insertions_and_removals),
		cmocka_unit_test(interned_strings_keep_their_ids_and_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
