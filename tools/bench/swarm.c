/*
 * swarm N RATE: starts N processes that take turns to run, a few microseconds at a time. Together
 * they cause RATE page faults a second, in stacks of many shapes. It prints "ready" when all have
 * had a turn.
 *
 * To a profiler that samples every fault, one CPU of this looks like many busy CPUs. A timer could
 * not do that: in a virtual machine, its interrupts alone fill a CPU at about 20,000 a second.
 * Each process is a run of its own, with libraries at addresses of its own.
 */
#include <err.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "../../tests/workloads/workload.h"

enum {
	SHARED_FD = 100,
	PAGE_BYTES = 4096,
	MOST_FAULTS_A_TURN = 8,
	DEPTH = 12,
	CHOICES = 8, /* of the levels, so there are 256 shapes */
};

struct shared {
	double next_fault_ms; /* only the process whose turn it is uses this */
	int batons[];
};

static unsigned char data[256];
static _Alignas(PAGE_BYTES) volatile char absent_page[PAGE_BYTES];
static unsigned comparisons_left;

static int compare(const void *left, const void *right)
{
	if (!comparisons_left--)
		(void)absent_page[0];
	return (int)(crc32(0, left, 32) - crc32(0, right, 32));
}

static void descend(unsigned depth, unsigned path);

FRAME static void go_left(unsigned depth, unsigned path)
{
	descend(depth - 1, path);
	KEEP_FRAME();
}

FRAME static void go_right(unsigned depth, unsigned path)
{
	descend(depth - 1, path);
	KEEP_FRAME();
}

FRAME static void descend(unsigned depth, unsigned path)
{
	volatile char locals[200];

	locals[0] = 0;
	if (!depth)
		qsort(data, sizeof(data) / 32, 32, compare);
	else if (depth <= CHOICES && path >> (depth - 1) & 1)
		go_right(depth, path);
	else
		go_left(depth, path);
	(void)locals[0];
}

static void pass(int *baton)
{
	__atomic_store_n(baton, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, baton, FUTEX_WAKE, 1, NULL);
}

/* Those that are over 10 ms late are given up, so that a stall is not followed by a burst. */
static void cause_due_faults(struct shared *shared, double rate)
{
	const double now = wall_ms();

	if (shared->next_fault_ms < now - 10)
		shared->next_fault_ms = now - 10;
	for (int i = 0; i < MOST_FAULTS_A_TURN && shared->next_fault_ms <= now; i++) {
		shared->next_fault_ms += 1e3 / rate;
		comparisons_left = random() % 12;
		descend(DEPTH, random());
		madvise((void *)absent_page, PAGE_BYTES, MADV_DONTNEED);
	}
}

static void take_turns(struct shared *shared, unsigned number, unsigned count, double rate)
{
	srandom(number);
	for (unsigned long turn = 0; turn < 1000000; turn++) {
		while (!__atomic_exchange_n(&shared->batons[number], 0, __ATOMIC_SEQ_CST))
			syscall(SYS_futex, &shared->batons[number], FUTEX_WAIT, 0, NULL);
		if (!number && turn == 3) {
			puts("ready");
			fflush(stdout);
		}
		cause_due_faults(shared, rate);
		pass(&shared->batons[(number + 1) % count]);
	}
}

int main(int argc, char **argv)
{
	const unsigned count = (unsigned)argument(argc, argv, 1, 1);
	const size_t size = sizeof(struct shared) + count * sizeof(int);
	const int is_first = argc == 3;
	struct shared *shared;

	if (is_first && (dup2(memfd_create("swarm", 0), SHARED_FD) < 0 ||
			 ftruncate(SHARED_FD, (off_t)size) < 0))
		err(1, "cannot make the shared memory");
	shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
	if (shared == MAP_FAILED)
		errx(1, "usage: swarm N RATE");
	for (unsigned number = 1; is_first && number < count; number++) {
		char text[16];
		pid_t child = fork();

		snprintf(text, sizeof(text), "%u", number);
		if (child < 0 ||
		    (!child && execl(argv[0], argv[0], argv[1], argv[2], text, NULL) < 0))
			err(1, "cannot start process %u", number);
	}
	if (is_first)
		pass(&shared->batons[0]);
	take_turns(shared, (unsigned)argument(argc, argv, 3, 0), count, argument(argc, argv, 2, 1));
	return 0;
}
