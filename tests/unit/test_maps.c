#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "machine/kernel_version.h"
#include "process/maps.h"
#include "process/maps_query.h"
#include "support/unit.h"

static void assert_reads_as_the_file_does(void)
{
	AUTO(code_ranges_deinit) struct code_ranges read = { 0 }, listed = { 0 };

	assert_true(code_ranges_read(&read, getpid(), getpid()));
	code_ranges_parse(&listed, file_read("/proc/self/maps"));
	/* A kernel may lack [vsyscall], which is last. */
	assert_in_range(read.ranges.len - listed.ranges.len, 0, 1);
	for (size_t i = 0; i < listed.ranges.len; i++) {
		const struct code_range *a = &read.ranges.items[i], *b = &listed.ranges.items[i];

		assert_string_equal(a->path, b->path);
		assert_true(a->start == b->start && a->end == b->end && a->offset == b->offset);
		assert_true(a->device == b->device && a->inode == b->inode);
	}
	assert_int_equal(read.suspects.len, listed.suspects.len);
}

static bool never(UNUSED const char *path)
{
	return false;
}

TEST(the_kernel_can_list_the_code_alone)
{
	AUTO_CLOSE int fd = open("/proc/self/maps", O_RDONLY);
	AUTO_FREE char *text = maps_query_code(fd, never);

	if (!kernel_version_at_least(kernel_version_running(), 6, 11, 0))
		skip();
	assert_non_null(text);
	assert_non_null(strstr(text, "[vdso]"));
	assert_null(strstr(text, "[stack]"));
	assert_reads_as_the_file_does();
}

/* The code is a file's second page, and lies right after a mapping of our own program. */
static void check_with_code_in(const char *name, bool is_deleted, size_t suspects)
{
	AUTO(code_ranges_deinit) struct code_ranges read = { 0 };
	AUTO_FREE char *path = xasprintf("/tmp/%sXXXXXX", name);
	AUTO_CLOSE int fd = mkstemp(path), program = open("/proc/self/exe", O_RDONLY);
	const size_t page = getpagesize();
	char *area = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE, program, 0);

	assert_ptr_equal(
		mmap(area + page, page, PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, (off_t)page),
		area + page);
	if (is_deleted)
		unlink(path);
	assert_reads_as_the_file_does();
	assert_true(code_ranges_read(&read, getpid(), getpid()));
	assert_int_equal(read.suspects.len, suspects);
	unlink(path);
	munmap(area, 3 * page);
}

TEST(odd_paths_read_as_they_do_in_the_file)
{
	check_with_code_in("two words ", false, 0);
	check_with_code_in("two\nlines", false, 0);
}

TEST(code_in_a_deleted_file_comes_with_its_neighbours)
{
	check_with_code_in("deleted", true, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernel_can_list_the_code_alone),
		cmocka_unit_test(odd_paths_read_as_they_do_in_the_file),
		cmocka_unit_test(code_in_a_deleted_file_comes_with_its_neighbours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
