/*
 * crowd MODE N: many tasks.
 *
 *	threads N	N threads, all alive at once, compute a little in toil
 *	forks N		N children, one after another, compute a little in toil
 *	execs N		the same, each after an exec
 *	maps N		maps a page of this program as code and unmaps it, N times
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static pthread_barrier_t all_alive;

FRAME static void toil(void)
{
	BURN(400000);
}

FRAME static void *member(void *unused)
{
	pthread_barrier_wait(&all_alive);
	toil();
	KEEP_FRAME();
	return unused;
}

static void run_threads(unsigned count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&all_alive, NULL, count);
	for (unsigned i = 0; i < count; i++) {
		if (!threads || pthread_create(&threads[i], &small, member, NULL))
			_exit(1);
	}
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

FRAME static void run_children(unsigned count, const char *program)
{
	for (unsigned i = 0; i < count; i++) {
		if (fork() == 0) {
			if (program)
				execl(program, program, NULL);
			toil();
			_exit(0);
		}
		wait(NULL);
	}
}

static void run_maps(unsigned count, const char *program)
{
	int fd = open(program, O_RDONLY);

	for (unsigned i = 0; i < count; i++)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), 4096);
	close(fd);
}

int main(int argc, char **argv)
{
	unsigned count = (unsigned)argument(argc, argv, 2, 1);

	if (argc < 2)
		toil();
	else if (strcmp(argv[1], "threads") == 0)
		run_threads(count);
	else if (strcmp(argv[1], "maps") == 0)
		run_maps(count, argv[0]);
	else
		run_children(count, strcmp(argv[1], "execs") == 0 ? argv[0] : NULL);
	return 0;
}
