/* What the workloads share. They run for CPU time, so a busy machine does not change the answer. */
#pragma once

#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

/* After a call, keeps the compiler from making it a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

INLINE double clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define thread_ms() clock_ms(CLOCK_THREAD_CPUTIME_ID)
#define wall_ms() clock_ms(CLOCK_MONOTONIC)

/* Computes in the calling function itself. */
#define BURN(rounds)                                            \
	for (unsigned long round_ = (rounds); round_; round_--) \
	__asm__ volatile("" : "+r"(round_))

#define BURN_MS(ms)                                                     \
	for (double until_ = thread_ms() + (ms); thread_ms() < until_;) \
	BURN(500000)

INLINE double argument(int argc, char **argv, int index, double fallback)
{
	return index < argc ? strtod(argv[index], NULL) : fallback;
}
