/*
 * events MODE [N]: makes an exact number of events, from known functions.
 *
 *	calls	N getppid calls from ask_parent, and N / 2 getuid calls from ask_user
 *	malloc	N blocks of 100 bytes from small, and N of 1,000 bytes from large
 *	copy	N calls of memcpy, an IFUNC in glibc, for 64 bytes from duplicate
 *	write	N writes of 10 bytes from terse, and N of 300 bytes from wordy
 *	pipes	N pipes, each of which the kernel allocates, from make_pipe
 *	faults	N first touches of a page from touch
 *	ticks	N calls of tick(3, 7) from ticker
 *	family	a thread and then a child process, each of which does `calls`
 *
 * A mode that ends in + waits for a line on standard input first.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define USE(value) __asm__ volatile("" ::"r"(value) : "memory")

static long count;

FRAME static void ask_parent(void)
{
	USE(syscall(SYS_getppid));
}

FRAME static void ask_user(void)
{
	USE(syscall(SYS_getuid));
}

FRAME static void *calls(void *result)
{
	for (long i = 0; i < count; i++)
		ask_parent();
	for (long i = 0; i < count / 2; i++)
		ask_user();
	return result;
}

INLINE void allocate(size_t size)
{
	void *block = malloc(size);

	USE(block);
	free(block);
	KEEP_FRAME();
}

FRAME static void small(void)
{
	allocate(100);
}

FRAME static void large(void)
{
	allocate(1000);
}

FRAME static void duplicate(size_t size)
{
	static char from[64], to[64];

	USE(from);
	USE(memcpy(to, from, size));
}

FRAME static void terse(int fd)
{
	USE(write(fd, (char[10]){ 0 }, 10));
}

FRAME static void wordy(int fd)
{
	USE(write(fd, (char[300]){ 0 }, 300));
}

FRAME static void make_pipe(void)
{
	int ends[2];

	if (pipe(ends) == 0)
		USE(close(ends[0]) + close(ends[1]));
}

FRAME static void touch(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	volatile char *pages = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * page] = 1;
}

FRAME static void tick(long first, long second)
{
	USE(first + second);
}

FRAME static void ticker(void)
{
	tick(3, 7);
	KEEP_FRAME();
}

static void family(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, calls, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		_exit(calls(NULL) != NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int null = open("/dev/null", O_WRONLY);

#define IS(name) (strncmp(mode, name, strlen(name)) == 0)
	count = (long)argument(argc, argv, 2, 1000);
	if (strchr(mode, '+'))
		USE(getchar());
	if (IS("calls"))
		calls(NULL);
	if (IS("faults"))
		touch();
	if (IS("family"))
		family();
	for (long i = 0; i < count; i++) {
		if (IS("malloc")) {
			small();
			large();
		} else if (IS("write")) {
			terse(null);
			wordy(null);
		} else if (IS("copy")) {
			duplicate(64);
		} else if (IS("pipes")) {
			make_pipe();
		} else if (IS("ticks")) {
			ticker();
		}
	}
	return 0;
}
