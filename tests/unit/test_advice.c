#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "runtime.h"
#include "runtime/perf_map/advice.h"
#include "support/unit.h"

/* No process has that pid, so nothing can be learnt from /proc. */
static char *advice_after_exit(enum runtime_id walker)
{
	char executable[] = "/opt/app/bin/launcher";
	const struct process_handle process = {
		.pid = INT_MAX, .inner_pid = INT_MAX, .executable = executable, .walker = walker
	};

	return runtime_advice_for_run(&process, (struct walker_switches){ 0 });
}

TEST(only_a_program_that_no_walker_has_read_is_told_to_write_a_perf_map)
{
	AUTO_FREE char *java = advice_after_exit(RUNTIME_hotspot);
	AUTO_FREE char *node = advice_after_exit(RUNTIME_v8);
	AUTO_FREE char *other = advice_after_exit(RUNTIME_NONE);

	assert_non_null(strstr(java, "before the JVM could be read"));
	assert_non_null(strstr(node, "while Node's memory could not be read"));
	assert_string_equal(other, "have it write /tmp/perf-PID.map");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			only_a_program_that_no_walker_has_read_is_told_to_write_a_perf_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
