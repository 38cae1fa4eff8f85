/*
 * costs MODE: does a fixed amount of work, and prints how long it took.
 *
 *	faults		page faults under 30 frames, in nanoseconds per fault of the quickest round
 *	gaps		for each byte of input, the percentage of a second that interrupts took
 *	compute		about a second of arithmetic, in seconds
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

enum {
	STEPS = 1000000,
	ROUNDS = 1000,
	PAGE = 4096,
	PAGES = 256, /* too few for a huge page */
	/* With the work, main and the three of libc's that lead to it, these make 30. */
	LEVELS = 25
};

/* A chain of multiplications takes the same time wherever the loop lies in memory. */
FRAME static unsigned long compute(unsigned long state)
{
	for (int i = 0; i < STEPS; i++) {
		state = state * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(state));
	}
	return state;
}

/* A read maps the shared page of zeros, which is the cheapest of faults. */
FRAME static double fault_in(char *pages)
{
	double start = wall_ms();

	for (size_t i = 0; i < PAGES; i++)
		(void)*(volatile char *)(pages + i * PAGE);
	return (wall_ms() - start) * 1e6 / PAGES;
}

/* A shorter gap is the clock's own time, and a longer one is another task's or the host's. */
FRAME static double sum_gaps(void)
{
	const double shortest_ms = 0.001, longest_ms = 0.2;
	double start = wall_ms(), lost = 0;

	for (double last = start, now; (now = wall_ms()) < start + 1000; last = now) {
		if (now - last > shortest_ms && now - last < longest_ms)
			lost += now - last;
	}
	return lost / 10;
}

FRAME static double descend(int levels, char *pages)
{
	double figure = levels > 1 ? descend(levels - 1, pages)
			: pages	   ? fault_in(pages)
				   : sum_gaps();

	KEEP_FRAME();
	return figure;
}

int main(int argc, char **argv)
{
	static char pages[PAGES * PAGE] __attribute__((aligned(PAGE)));
	double start = wall_ms(), least = 1e9;

	if (argc > 1 && strcmp(argv[1], "faults") == 0) {
		for (unsigned i = 0; i < ROUNDS; i++) {
			double ns = descend(LEVELS, pages);

			least = ns < least ? ns : least;
			madvise(pages, sizeof(pages), MADV_DONTNEED);
		}
		printf("%.1f\n", least);
	} else if (argc > 1 && strcmp(argv[1], "gaps") == 0) {
		while (getchar() != EOF) {
			printf("%.4f\n", descend(LEVELS, NULL));
			fflush(stdout);
		}
	} else {
		for (unsigned i = 0; i < ROUNDS; i++)
			compute(i);
		printf("%.6f\n", (wall_ms() - start) / 1e3);
	}
	return 0;
}
