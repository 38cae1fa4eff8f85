/* Tables for this program's own C library, whole and damaged. */
#include <dirent.h>
#include <dlfcn.h>
#include <string.h>

#include "elf/layout.h"
#include "support/unit.h"
#include "unwind/tables.h"

#define PAGES 16
#define AMPLE (64 << 20)

static struct binary *open_libc(void)
{
	Dl_info info;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
	return binary_from_path(info.dli_fname);
}

/* A copy with one byte in every `stride` of its .eh_frame changed. */
static struct binary *damage(struct binary *binary, size_t stride, unsigned seed)
{
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	const struct elf_section *section = elf_find_section(layout, ".eh_frame");
	AUTO_FREE uint8_t *bytes = elf_read_range(layout, 0, binary_size(binary));

	for (size_t at = 0; at < section->size; at += stride)
		bytes[section->offset + at] = rand_r(&seed);
	return binary_from_memory(bytes, binary_size(binary), "damaged");
}

static void assert_same_rules(struct unwind_tables *tables, struct unwind_tables *expected,
			      struct binary *binary)
{
	for (uint32_t number = 0; number < PAGES; number++) {
		struct unwind_page page = unwind_tables_page(tables, binary, number);
		struct unwind_page model = unwind_tables_page(expected, binary, number);
		size_t count;

		assert_int_equal(page.count, model.count);
		for (size_t i = 0; i < page.count; i++) {
			assert_int_equal(page.rows[i].offset, model.rows[i].offset);
			assert_memory_equal(
				&unwind_tables_rules(tables, &count)[page.rows[i].rule],
				&unwind_tables_rules(expected, &count)[model.rows[i].rule],
				sizeof(struct unwind_rule));
		}
	}
}

static size_t count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

TEST(only_the_pages_asked_for_are_built_and_no_descriptor_is_kept)
{
	AUTO_PTR(binary) struct binary *libc = open_libc();
	AUTO_PTR(unwind_tables) struct unwind_tables *tables = unwind_tables_create(AMPLE);
	size_t descriptors = count_descriptors();

	assert_true(unwind_tables_page(tables, libc, 7).count > 100);
	unwind_tables_page(tables, libc, 7);
	assert_int_equal(unwind_tables_stats(tables).pages_built, 1);
	assert_true(unwind_tables_stats(tables).bytes < 32 << 10);
	assert_int_equal(count_descriptors(), descriptors);
}

TEST(an_evicted_page_comes_back_the_same_within_the_budget)
{
	AUTO_PTR(binary) struct binary *libc = open_libc();
	AUTO_PTR(unwind_tables) struct unwind_tables *ample = unwind_tables_create(AMPLE);
	AUTO_PTR(unwind_tables) struct unwind_tables *tiny = unwind_tables_create(32 << 10);

	assert_same_rules(tiny, ample, libc);
	assert_same_rules(tiny, ample, libc);
	assert_true(unwind_tables_stats(tiny).bytes <= 32 << 10);
	assert_true(unwind_tables_stats(tiny).pages_evicted > PAGES);
	assert_int_equal(unwind_tables_stats(ample).pages_evicted, 0);
}

TEST(a_retired_binary_leaves_nothing_behind)
{
	AUTO_PTR(binary) struct binary *libc = open_libc();
	AUTO_PTR(unwind_tables) struct unwind_tables *tables = unwind_tables_create(AMPLE);

	unwind_tables_page(tables, libc, 7);
	unwind_tables_trim(tables);
	assert_true(unwind_tables_stats(tables).bytes > 0);
	binary_retire(libc);
	unwind_tables_trim(tables);
	assert_int_equal(unwind_tables_stats(tables).bytes, 0);
}

TEST(damaged_files_leave_room_for_the_rules_of_others)
{
	AUTO_PTR(binary) struct binary *libc = open_libc();
	AUTO_PTR(unwind_tables) struct unwind_tables *clean = unwind_tables_create(AMPLE);
	AUTO_PTR(unwind_tables) struct unwind_tables *shared = unwind_tables_create(AMPLE);

	for (unsigned seed = 1; seed <= 3; seed++) {
		AUTO_PTR(binary) struct binary *damaged = damage(libc, 20 * seed + 1, seed);

		for (uint32_t number = 0; number < PAGES; number++)
			unwind_tables_page(shared, damaged, number);
	}
	assert_same_rules(shared, clean, libc);
}

TEST(a_file_that_is_no_elf_has_frame_pointers_alone)
{
	AUTO_PTR(binary) struct binary *text = binary_from_memory("hello", 5, "text");
	AUTO_PTR(unwind_tables) struct unwind_tables *tables = unwind_tables_create(AMPLE);
	struct unwind_page page = unwind_tables_page(tables, text, UINT32_MAX);

	assert_int_equal(page.count, 1);
	assert_int_equal(page.rows[0].rule, 0);
}

TEST(a_program_that_cannot_be_read_is_not_guessed_at)
{
	AUTO_PTR(binary) struct binary *missing = binary_missing("/usr/bin/gone");
	AUTO_PTR(binary) struct binary *cut = binary_from_memory("\177ELF\2", 5, "cut");
	AUTO_PTR(unwind_tables) struct unwind_tables *tables = unwind_tables_create(AMPLE);
	uint16_t rule = unwind_tables_page(tables, missing, 0).rows[0].rule;
	size_t count;

	assert_int_equal(unwind_tables_rules(tables, &count)[rule].kind, UNWIND_RULE_NO_FRAME);
	assert_int_equal(unwind_tables_page(tables, cut, 0).rows[0].rule, rule);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_pages_asked_for_are_built_and_no_descriptor_is_kept),
		cmocka_unit_test(an_evicted_page_comes_back_the_same_within_the_budget),
		cmocka_unit_test(a_retired_binary_leaves_nothing_behind),
		cmocka_unit_test(damaged_files_leave_room_for_the_rules_of_others),
		cmocka_unit_test(a_file_that_is_no_elf_has_frame_pointers_alone),
		cmocka_unit_test(a_program_that_cannot_be_read_is_not_guessed_at),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
