/* twins [MS]: threads in castor and pollux compute side by side. It prints castor's thread ID. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

static double ms;

FRAME static void *castor(void *result)
{
	prctl(PR_SET_NAME, "castor");
	printf("%ld\n", syscall(SYS_gettid));
	fflush(stdout);
	BURN_MS(ms);
	return result;
}

FRAME static void *pollux(void *result)
{
	prctl(PR_SET_NAME, "pollux");
	BURN_MS(ms);
	return result;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	ms = argument(argc, argv, 1, 1000);
	pthread_create(&threads[0], NULL, pollux, NULL);
	pthread_create(&threads[1], NULL, castor, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
