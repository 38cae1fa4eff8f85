/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

static inline uint64_t clock_monotonic(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Since the Unix epoch. */
static inline uint64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* A poll() timeout that does not wake before `deadline`, on the monotonic clock. */
static inline int clock_timeout_ms(uint64_t deadline)
{
	uint64_t now = clock_monotonic();
	uint64_t ms = deadline > now ? (deadline - now - 1) / NS_PER_MS + 1 : 0;

	return ms > INT32_MAX ? INT32_MAX : (int)ms;
}
