/* Threads that wait for each other. Usage: locks SCENE ROUNDS */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

enum {
	READERS = 4,
	CROWD = 600,
	HOLD_US = 20000,
	REST_US = 2000,
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t *mutex = &ledger_lock;
static pthread_barrier_t both_locked;
static atomic_bool done;
static atomic_long waited_us;
static int rounds;

static pthread_t start(void *(*function)(void *), void *parameter)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, parameter))
		abort();
	return thread;
}

static FRAME void slow_update(void)
{
	pthread_mutex_lock(mutex);
	usleep(HOLD_US);
	pthread_mutex_unlock(mutex);
	KEEP_FRAME();
}

static FRAME void quick_read(void)
{
	double before = wall_ms();

	pthread_mutex_lock(mutex);
	waited_us += (long)((wall_ms() - before) * 1000);
	pthread_mutex_unlock(mutex);
	KEEP_FRAME();
}

static FRAME void slow_write(void)
{
	pthread_rwlock_wrlock(&table_lock);
	usleep(HOLD_US);
	pthread_rwlock_unlock(&table_lock);
	KEEP_FRAME();
}

static FRAME void shared_read(void)
{
	pthread_rwlock_rdlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
	KEEP_FRAME();
}

static void *keep_reading(void *read)
{
	while (!done) {
		((void (*)(void))read)();
		usleep(REST_US / 2);
	}
	return NULL;
}

static FRAME void *wait_for_work(void *unused)
{
	pthread_mutex_lock(&other_lock);
	while (!done)
		pthread_cond_wait(&work_arrived, &other_lock);
	pthread_mutex_unlock(&other_lock);
	return unused;
}

static void *keep_writing(void *write)
{
	for (int i = 0; i < rounds; i++) {
		((void (*)(void))write)();
		usleep(REST_US);
	}
	return NULL;
}

/* One slow writer and several quick readers, beside a thread that is idle and one that joins. */
static void convoy(void (*write)(void), void (*read)(void))
{
	pthread_t threads[READERS + 1] = { start(wait_for_work, NULL) };

	for (int i = 1; i <= READERS; i++)
		threads[i] = start(keep_reading, read);
	pthread_join(start(keep_writing, write), NULL);
	pthread_mutex_lock(&other_lock);
	done = 1;
	pthread_mutex_unlock(&other_lock);
	pthread_cond_signal(&work_arrived);
	for (int i = 0; i <= READERS; i++)
		pthread_join(threads[i], NULL);
	fprintf(stderr, "waited %ld\n", waited_us);
}

/* The same with a long queue. It prints the percentage of the time that the writer had the lock. */
static void crowd(void)
{
	double start_ms = wall_ms();

	for (int i = 0; i < CROWD; i++)
		start(keep_reading, quick_read);
	keep_writing(slow_update);
	fprintf(stderr, "held %.0f\n", rounds * (HOLD_US / 10.0) / (wall_ms() - start_ms));
	_exit(0);
}

/* The holder is a child process. */
static void share_a_mutex(void)
{
	pthread_mutexattr_t shared;

	mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &shared);
	if (!fork()) {
		prctl(PR_SET_NAME, "holder");
		keep_writing(slow_update);
		_exit(0);
	}
	puts("ready");
	fflush(stdout);
	while (!waitpid(-1, NULL, WNOHANG)) {
		quick_read();
		usleep(REST_US / 2);
	}
}

static FRAME void *lock_in_reverse(void *unused)
{
	pthread_mutex_lock(&other_lock);
	pthread_barrier_wait(&both_locked);
	pthread_mutex_lock(&ledger_lock);
	return unused;
}

static FRAME void deadlock(void)
{
	pthread_barrier_init(&both_locked, NULL, 2);
	pthread_mutex_lock(&ledger_lock);
	start(lock_in_reverse, NULL);
	pthread_barrier_wait(&both_locked);
	puts("ready");
	fflush(stdout);
	pthread_mutex_lock(&other_lock);
	KEEP_FRAME();
}

static FRAME void *give_up(void *unused)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	pthread_mutex_timedlock(&ledger_lock, &deadline);
	return unused;
}

/* Laid out as Python's GIL is. */
static struct {
	pthread_cond_t changed;
	pthread_mutex_t lock;
} mailbox;

static FRAME void *poll_mailbox(void *unused)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + 200000000) / 1000000000;
	deadline.tv_nsec = (deadline.tv_nsec + 200000000) % 1000000000;
	pthread_mutex_lock(&mailbox.lock);
	pthread_barrier_wait(&both_locked);
	pthread_cond_timedwait(&mailbox.changed, &mailbox.lock, &deadline);
	KEEP_FRAME();
	return unused;
}

/* The thread's wait for the condition times out, and it never gets the mutex back. */
static void keep_the_mailbox(void)
{
	pthread_barrier_init(&both_locked, NULL, 2);
	start(poll_mailbox, NULL);
	pthread_barrier_wait(&both_locked);
	pthread_mutex_lock(&mailbox.lock);
	usleep(700000);
}

static FRAME void *await_reply(void *channel)
{
	char byte;

	while (read(*(int *)channel, &byte, 1) == 1) {
	}
	return NULL;
}

static FRAME void send_reply(int channel)
{
	if (write(channel, "", 1) != 1)
		abort();
	KEEP_FRAME();
}

static FRAME void nap(int microseconds)
{
	usleep(microseconds);
	KEEP_FRAME();
}

/* Keeps a CPU busy, so that the timers that end the naps interrupt it. */
static FRAME void *bystander(void *unused)
{
	while (!done) {
	}
	return unused;
}

static void run_first(pthread_t thread, int priority)
{
	pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ priority });
}

/* The bystander has the napper's CPU to itself, so it is the task that every timer interrupts. */
static void nap_beside_bystander(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	run_first(pthread_self(), 2);
	run_first(start(bystander, NULL), 1);
	for (int i = 0; i < rounds; i++)
		nap(HOLD_US / 4);
}

static void reply(int ends[2], int pause_us)
{
	pthread_t reader = start(await_reply, &ends[0]);

	for (int i = 0; i < rounds; i++) {
		nap(pause_us);
		send_reply(ends[1]);
	}
	close(ends[1]);
	pthread_join(reader, NULL);
}

static void connect_locally(int ends[2])
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size) ||
	    connect(ends[1], (void *)&address, size))
		abort();
	ends[0] = accept(listener, NULL, NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argv[1];
	int ends[2];

	rounds = (int)argument(argc, argv, 2, 1);
	if (!strcmp(scene, "heap"))
		mutex = calloc(1, sizeof(*mutex));
	if (!strcmp(scene, "convoy") || !strcmp(scene, "heap")) {
		convoy(slow_update, quick_read);
	} else if (!strcmp(scene, "rwlock")) {
		convoy(slow_write, shared_read);
	} else if (!strcmp(scene, "crowd")) {
		crowd();
	} else if (!strcmp(scene, "shared")) {
		share_a_mutex();
	} else if (!strcmp(scene, "deadlock")) {
		deadlock();
	} else if (!strcmp(scene, "timeout")) {
		pthread_mutex_lock(&ledger_lock);
		pthread_join(start(give_up, NULL), NULL);
	} else if (!strcmp(scene, "mailbox")) {
		keep_the_mailbox();
	} else if (!strcmp(scene, "tcp")) {
		connect_locally(ends);
		reply(ends, HOLD_US);
	} else if (!strcmp(scene, "pipe") && !pipe(ends)) {
		start(bystander, NULL);
		reply(ends, HOLD_US);
	} else if (!strcmp(scene, "naps")) {
		nap_beside_bystander();
	} else if (!strcmp(scene, "late") && !pipe(ends)) {
		reply(ends, 2500000);
	} else {
		return 2;
	}
	return 0;
}
