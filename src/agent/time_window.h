/* --since and --until, as people type them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Since the Unix epoch. */
struct time_window {
	uint64_t since_ns;
	uint64_t until_ns;
};

/*
 * Either text may be NULL, for no bound. Each is one of:
 *
 *	03:10, 03:10:30			local time of day
 *	2030-01-31, 2030-01-31 03:10	local, with a space or a T
 *	2030-01-31T03:10:30.5Z, ...+01:00
 *	15m, -15m, 15m ago, now		before now
 *	@1896059400			Unix time
 *
 * A time of day is the latest that has passed, or the nearest on its side of the other bound.
 */
int time_window_parse(const char *since, const char *until, uint64_t now_ns,
		      struct time_window *window, struct error *err);

struct time_text {
	char text[48];
};

/* Local time, to the second. */
struct time_text time_window_format(uint64_t ns);
