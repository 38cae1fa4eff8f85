#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

#include "agent/time_window.h"
#include "base/clock.h"

#define HOUR INT64_C(3600)
/* 2030-03-31 00:00 UTC. An hour later this zone's clocks go from 02:00 to 03:00. */
#define MIDNIGHT INT64_C(1901145600)
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define NOW ((MIDNIGHT + 7 * HOUR) * NS_PER_S)

static void assert_window(const char *since, const char *until, int64_t first, int64_t last)
{
	struct time_window window;
	struct error err = { 0 };

	if (time_window_parse(since, until, NOW, &window, &err) < 0)
		fail_msg("%s", err.message);
	assert_int_equal(window.since_ns, since ? (MIDNIGHT + first) * NS_PER_S : 0);
	assert_int_equal(window.until_ns,
			 until ? (uint64_t)(MIDNIGHT + last) * NS_PER_S : UINT64_MAX);
}

TEST(a_time_of_day_is_the_latest_that_has_passed)
{
	assert_window("03:10", "03:15:30", HOUR + 600, HOUR + 930);
	assert_window("22:00", NULL, -3 * HOUR, 0);
	assert_window(NULL, "22:00", 0, -3 * HOUR);
	assert_window("6:00Z", NULL, 6 * HOUR, 0);
}

TEST(a_window_may_cross_midnight_a_change_of_clocks_or_the_present)
{
	assert_window("23:50", "00:10", -HOUR - 600, -HOUR + 600);
	assert_window("01:00", "04:00", 0, 2 * HOUR);
	assert_window("08:00", "10:00", 6 * HOUR, 8 * HOUR);
}

TEST(a_time_of_day_follows_the_other_bounds_date)
{
	assert_window("2030-03-29 03:10", "03:15", -46 * HOUR + 600, -46 * HOUR + 900);
	assert_window("03:10", "2030-03-29T03:15", -46 * HOUR + 600, -46 * HOUR + 900);
}

TEST(dates_zones_ages_and_unix_times_are_read)
{
	assert_window("2030-03-31", "2030-03-31T05:00:00Z", -HOUR, 5 * HOUR);
	assert_window("2030-03-31T05:30+05:30", "2030-03-31 00:00:00.000 -0200", 0, 2 * HOUR);
	assert_window("2h", "now", 5 * HOUR, 7 * HOUR);
	assert_window("-1d", "30m ago", -17 * HOUR, 7 * HOUR - 1800);
	assert_window("@1901145600", NULL, 0, 0);
	assert_window(NULL, NULL, 0, 0);
}

TEST(nonsense_is_refused)
{
	static const char *const texts[] = {
		"",	      "3",	    "24:00",	   "03:60", "03:1", "03:10x",
		"2030-02-30", "2030-00-01", "2030-03-31T", "@",	    "@-1",  "@99999999999999999999",
		"soon",	      "03:10+1",
	};
	struct time_window window;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(time_window_parse(texts[i], NULL, NOW, &window, &err), -1);
		assert_non_null(strstr(err.message, "is not a time"));
	}
	assert_int_equal(time_window_parse("1h", "2h", NOW, &window, &err), -1);
	assert_non_null(strstr(err.message, "is not after --since"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_time_of_day_is_the_latest_that_has_passed),
		cmocka_unit_test(a_window_may_cross_midnight_a_change_of_clocks_or_the_present),
		cmocka_unit_test(a_time_of_day_follows_the_other_bounds_date),
		cmocka_unit_test(dates_zones_ages_and_unix_times_are_read),
		cmocka_unit_test(nonsense_is_refused),
	};

	setenv("TZ", ZONE, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
