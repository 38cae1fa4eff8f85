/*
 * relay [MS]: prints "ready" and waits for its standard input to end. Then threads named first,
 * second and third compute for MS each. Each starts the next and ends, as the main thread does.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "workload.h"

static double ms;

static void hand_over(void *(*next)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, next, NULL);
	pthread_detach(thread);
}

FRAME static void *third(void *result)
{
	prctl(PR_SET_NAME, "third");
	BURN_MS(ms);
	return result;
}

FRAME static void *second(void *result)
{
	prctl(PR_SET_NAME, "second");
	BURN_MS(ms);
	hand_over(third);
	return result;
}

FRAME static void *first(void *result)
{
	prctl(PR_SET_NAME, "first");
	BURN_MS(ms);
	hand_over(second);
	return result;
}

int main(int argc, char **argv)
{
	ms = argument(argc, argv, 1, 100);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	hand_over(first);
	pthread_exit(NULL);
}
