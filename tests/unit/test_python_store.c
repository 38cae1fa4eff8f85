#include "support/unit.h"

#include <string.h>

#include "python.h"
#include "symbols/python/store.h"

static void add_code(struct python_store *store, uint64_t id, const void *name, size_t size,
		     uint16_t width)
{
	struct python_code_record record = {
		.header = { .kind = PYTHON_RECORD_CODE, .minor = 9, .id = id },
		.first_line = 10,
		.lines_size = 4,
		.name_text = { 48, size, width },
		.file_text = { 0, 7, 1 },
		.file = "/a/b.py",
	};

	memcpy(record.name + 48, name, size);
	python_store_add(store, &record, offsetof(struct python_code_record, file) + 7);
}

/* Two bytes of a table in which each code unit is one line on. */
static void add_lines(struct python_store *store, uint64_t id, uint64_t offset)
{
	struct python_lines_record record = {
		.header = { .kind = PYTHON_RECORD_LINES, .id = id },
		.offset = offset,
		.data = { 2, 1 },
	};

	python_store_add(store, &record, offsetof(struct python_lines_record, data) + 2);
}

static struct python_frame find(struct python_store *store, uint64_t id, uint64_t position)
{
	struct python_frame frame = { .name = "none" };

	python_store_find(store, id | position << PYTHON_CODE_BITS | PYTHON_WORD_ENTRY, &frame);
	return frame;
}

TEST(names_of_every_width_become_utf8)
{
	AUTO_PTR(python_store) struct python_store *store = python_store_create();

	add_code(store, 11, "caf\xe9", 4, 1);
	add_code(store, 12, u"計算я", 6, 2);
	add_code(store, 13, U"a𠮷", 8, 4);
	add_code(store, 14, (uint32_t[]){ 'a', 0, 0xd800, 0x110000, 0xdcff }, 20, 4);
	assert_string_equal(find(store, 11, 0).name, "café");
	assert_string_equal(find(store, 11, 0).file, "/a/b.py");
	assert_string_equal(find(store, 12, 0).name, "計算я");
	assert_string_equal(find(store, 13, 0).name, "a𠮷");
	assert_string_equal(find(store, 14, 0).name, "a???\xff");
	assert_string_equal(find(store, 15, 0).name, "none");
}

TEST(a_line_table_is_put_together_from_pieces_that_may_repeat)
{
	AUTO_PTR(python_store) struct python_store *store = python_store_create();

	add_lines(store, 11, 0);
	add_lines(store, 11, 0);
	assert_string_equal(find(store, 11, 0).name, "none");
	add_code(store, 11, "f", 1, 1);
	assert_int_equal(find(store, 11, 0).line, 0);
	assert_int_equal(find(store, 11, 1).line, 10);
	assert_int_equal(find(store, 11, PYTHON_POSITION_BIAS + 5).line, 0);
	add_lines(store, 11, 2);
	assert_int_equal(find(store, 11, PYTHON_POSITION_BIAS + 1).line, 11);
	assert_int_equal(find(store, 11, PYTHON_POSITION_BIAS + 5).line, 12);
}

TEST(code_is_forgotten_only_after_a_whole_age_in_which_it_was_not_sent)
{
	AUTO_PTR(python_store) struct python_store *store = python_store_create();

	add_code(store, 11, "kept", 4, 1);
	add_code(store, 12, "gone", 4, 1);
	assert_false(python_store_age(store, 1000));
	assert_true(python_store_age(store, 10));
	assert_false(python_store_age(store, 10));
	assert_string_equal(find(store, 12, 0).name, "gone");
	add_code(store, 11, "kept", 4, 1);
	add_code(store, 13, "new", 3, 1);
	assert_true(python_store_age(store, 10));
	assert_string_equal(find(store, 11, 0).name, "kept");
	assert_string_equal(find(store, 12, 0).name, "none");
	assert_string_equal(find(store, 13, 0).name, "new");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_of_every_width_become_utf8),
		cmocka_unit_test(a_line_table_is_put_together_from_pieces_that_may_repeat),
		cmocka_unit_test(code_is_forgotten_only_after_a_whole_age_in_which_it_was_not_sent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
