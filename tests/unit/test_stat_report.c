/* The arithmetic of `stat`, on readings such as a PMU gives. */
#include "base/cleanup.h"
#include "cli/stat_report.h"
#include "support/unit.h"

static struct counter reading(const char *name, uint32_t type, uint64_t config, uint64_t count)
{
	return (struct counter){ .name = (char *)name,
				 .attr = { .type = type, .config = config },
				 .is_clock = type == PERF_TYPE_SOFTWARE,
				 .totals = { count, 1000, 1000 } };
}

static void assert_says(const struct counter *counters, size_t count, bool json, const char *words)
{
	const struct stat_report report = { "a\033\"b", counters, count, .elapsed_ns = 4000000000 };
	AUTO(writer_deinit) struct writer out = { 0 };

	(json ? stat_report_write_json : stat_report_write_table)(&out, &report);
	assert_null(strchr(writer_text(&out), '\033'));
	if (!strstr(writer_text(&out), words))
		fail_msg("no '%s' in:\n%s", words, writer_text(&out));
}

TEST(ratios_follow_from_the_scaled_counts)
{
	struct counter counters[] = {
		reading("task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 2000000000),
		reading("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1500000000),
		reading("instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 9000000000),
		reading("branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 800),
		reading("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 10),
		reading("LLC-loads", PERF_TYPE_HW_CACHE, 2, 200),
		reading("LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002, 50),
	};
	static const char *const lines[] = {
		"2,000.00 ms  task-clock",     "0.50 CPUs utilized",
		"6,000,000,000     cycles",    "3.00 GHz  (scaled from 25% of the time)",
		"1.50 instructions per cycle", "400 per CPU-second",
		"1.25 % of branches",	       "25.00 % of accesses",
	};

	counters[1].totals.running_ns = 250;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_says(counters, ARRAY_SIZE(counters), false, lines[i]);
	assert_says(counters, ARRAY_SIZE(counters), true,
		    "\"value\":6000000000,\"unit\":\"count\",\"raw\":1500000000,"
		    "\"running_percent\":25.00,\"metric\":{\"value\":3,\"unit\":\"GHz\"}");
}

TEST(counts_of_different_modes_make_no_ratio)
{
	struct counter counters[] = {
		reading("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 100),
		reading("instructions:u", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 28),
	};

	counters[1].attr.exclude_kernel = true;
	assert_says(counters, 2, false, "7.00 per second");
}

TEST(a_counter_that_never_ran_has_no_value)
{
	struct counter counter = reading("cycles", PERF_TYPE_HARDWARE, 0, 0);

	counter.state = COUNTER_NOT_COUNTED;
	assert_says(&counter, 1, false, "not counted     cycles\n");
	assert_says(&counter, 1, true, "\"status\":\"not counted\",\"value\":null");
}

TEST(a_pmus_scale_and_unit_are_applied)
{
	struct counter counter = reading("power/energy-pkg/", 20, 2, 50);

	counter.scale = 0.25;
	counter.unit = "Joules";
	assert_says(&counter, 1, false, "12.50 Joules power/energy-pkg/");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ratios_follow_from_the_scaled_counts),
		cmocka_unit_test(counts_of_different_modes_make_no_ratio),
		cmocka_unit_test(a_counter_that_never_ran_has_no_value),
		cmocka_unit_test(a_pmus_scale_and_unit_are_applied),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
