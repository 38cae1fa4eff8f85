/*
 * costs MODE: does a fixed amount of work, and prints how long it took.
 *
 *	calls		getppid, in nanoseconds per call
 *	compute		about a second of arithmetic, in seconds
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

enum {
	CALLS = 1000000,
	ROUNDS = 1000
};

/* A chain of multiplications takes the same time wherever the loop lies in memory. */
FRAME static unsigned long compute(unsigned long state)
{
	for (int i = 0; i < CALLS; i++) {
		state = state * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(state));
	}
	return state;
}

int main(int argc, char **argv)
{
	double start = wall_ms();

	if (argc > 1 && strcmp(argv[1], "calls") == 0) {
		for (int i = 0; i < CALLS; i++)
			getppid();
		printf("%.1f\n", (wall_ms() - start) * 1e6 / CALLS);
	} else {
		for (unsigned i = 0; i < ROUNDS; i++)
			compute(i);
		printf("%.6f\n", (wall_ms() - start) / 1e3);
	}
	return 0;
}
