#include "support/unit.h"

#include <errno.h>
#include <unistd.h>

#include "process/status.h"

TEST(a_field_is_read_from_its_own_line_and_column)
{
	const char *text = "Name:\tUid:\t7\nUid:\t1\t2\t3\t4\nNStgid:\t900\t5\nGroups:\t\n"
			   "VmHWM:\t    1536 kB\nSigCgt:\t0000000100000004\n";

	assert_int_equal(task_status_field(text, "Uid", 0, 10), 1);
	assert_int_equal(task_status_field(text, "Uid", 1, 10), 2);
	assert_int_equal(task_status_field(text, "NStgid", STATUS_LAST_COLUMN, 10), 5);
	assert_int_equal(task_status_field(text, "VmHWM", 0, 10), 1536);
	assert_int_equal(task_status_field(text, "SigCgt", 0, 16), 0x100000004);
	assert_int_equal(task_status_field(text, "Groups", 0, 10), 0);
	assert_int_equal(task_status_field(text, "Threads", 0, 10), 0);
}

TEST(our_own_status_is_read_and_no_task_has_none)
{
	struct task_status status;

	assert_true(task_status_read(getpid(), &status));
	assert_int_equal(status.pid, getpid());
	assert_int_equal(status.parent, getppid());
	assert_int_equal(status.uid, geteuid());
	assert_int_equal(status.threads, 1);
	assert_false(status.has_exited);
	assert_false(task_status_read(1 << 22, &status));
	assert_int_equal(errno, ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_is_read_from_its_own_line_and_column),
		cmocka_unit_test(our_own_status_is_read_and_no_task_has_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
