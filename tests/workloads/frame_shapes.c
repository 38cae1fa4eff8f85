/*
 * frame_shapes [ROUNDS [stop]]: goes through every shape of frame that a compiler makes, each
 * called from the one before, with SIGURG before and after as a mark. With `stop`, it stops itself
 * at the bottom, in a signal handler, while a second thread waits as deep.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
/* From <sys/prctl.h>, which needs the kernel's headers under musl. */
#define SET_PTRACER 0x59616d61
int prctl(int option, ...);

static volatile int stops, is_waiting, sink;
static volatile long rounds = 3;

FRAME static void frameless_leaf(void)
{
	BURN(rounds);
}

FRAME static void in_handler(void)
{
	frameless_leaf();
	if (stops)
		raise(SIGSTOP);
	KEEP_FRAME();
}

FRAME static void plain_handler(int signal)
{
	in_handler();
	sink = signal;
}

FRAME static void info_handler(int signal, siginfo_t *info, void *context)
{
	USE(info);
	USE(context);
	raise(SIGUSR2);
	sink = signal;
}

FRAME static int compare(const void *left, const void *right)
{
	if (stops && is_waiting == 1) {
		is_waiting = 2;
		for (;;)
			pause();
	}
	raise(SIGUSR1);
	return *(const int *)left - *(const int *)right;
}

FRAME static void through_library(void)
{
	int values[] = { 2, 1 };
	char text[32];

	snprintf(text, sizeof(text), "%d %s %.2f", sink, "a", thread_ms());
	USE(text);
	qsort(values, 2, sizeof(*values), compare);
	KEEP_FRAME();
}

FRAME static void tail_calls(void)
{
	through_library();
}

FRAME static int with_switch(int choice)
{
	switch (choice) {
	case 0:
		return getpid();
	case 1:
		return sink * 3;
	case 2:
		frameless_leaf();
		return 7;
	case 3:
		tail_calls();
		return sink;
	case 4:
		return sink + getppid();
	default:
		return -1;
	}
}

FRAME static int many_arguments(int count, ...)
{
	va_list arguments;
	int sum = 0;

	va_start(arguments, count);
	while (count--)
		sum += with_switch(va_arg(arguments, int));
	va_end(arguments);
	return sum;
}

FRAME static void large_frame(void)
{
	char buffer[17000];

	USE(buffer);
	sink = many_arguments(9, 0, 1, 2, 4, 5, 1, 1, 1, 3);
	USE(buffer);
}

FRAME static void with_alloca(size_t size)
{
	char *buffer = alloca(size);

	USE(buffer);
	large_frame();
	USE(buffer);
}

FRAME static void realigned(void)
{
	__attribute__((aligned(64))) char buffer[64];

	USE(buffer);
	with_alloca(100 + rounds % 7);
	USE(buffer);
}

/* gcc keeps the CFA of this one in a second register, and then in memory. */
FRAME static void realigned_with_alloca(size_t size)
{
	__attribute__((aligned(64))) char buffer[64];
	char *more = alloca(size);

	USE(buffer);
	USE(more);
	realigned();
	USE(buffer);
}

/* Its CFA is in FP, so it shows whether its callee gave FP back. */
FRAME static void outermost(size_t size)
{
	char *buffer = alloca(size);

	USE(buffer);
	realigned_with_alloca(size);
	USE(buffer);
}

FRAME static void *second_thread(void *argument)
{
	is_waiting = 1;
	outermost(24);
	return argument;
}

int main(int argc, char **argv)
{
	struct sigaction plain = { .sa_handler = plain_handler };
	struct sigaction info = { .sa_sigaction = info_handler, .sa_flags = SA_SIGINFO };
	pthread_t thread;

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : rounds;
	sigaction(SIGUSR1, &info, NULL);
	sigaction(SIGUSR2, &plain, NULL);
	if (argc > 2) {
		stops = 1;
		prctl(SET_PTRACER, -1L, 0L, 0L, 0L);
		pthread_create(&thread, NULL, second_thread, NULL);
		while (is_waiting != 2)
			usleep(1000);
	}
	raise(SIGURG);
	outermost(40);
	raise(SIGURG);
	return 0;
}
