#include "process/memory_watch.h"

#include <setjmp.h>
#include <string.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/cleanup.h"

enum watch_state {
	WATCH_AWAY, /* the function has not begun, or is in a read */
	WATCH_RUNNING,
	WATCH_ABANDONED,
};

struct memory_watch {
	_Atomic int state;
	jmp_buf way_out;
	/* A read lands here first, since its destination may be gone by the time that it ends. */
	char buffer[16 << 10];
};

static __thread struct memory_watch *current;

static bool leave_away(struct memory_watch *watch, enum watch_state next)
{
	int expected = WATCH_AWAY;

	return atomic_compare_exchange_strong(&watch->state, &expected, next);
}

struct memory_watch *memory_watch_create(void)
{
	struct memory_watch *watch = xmalloc(sizeof(*watch));

	watch->state = WATCH_RUNNING;
	return watch;
}

bool memory_watch_run(struct memory_watch *watch, void (*function)(void *context), void *context)
{
	current = watch;
	if (!setjmp(watch->way_out))
		function(context);
	current = NULL;
	return watch->state != WATCH_ABANDONED;
}

bool memory_watch_abandon(struct memory_watch *watch)
{
	return leave_away(watch, WATCH_ABANDONED);
}

static bool read_directly(pid_t pid, uint64_t address, void *to, size_t size)
{
	const struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool memory_watch_read(pid_t pid, uint64_t address, void *to, size_t size)
{
	struct memory_watch *watch = current;

	if (!watch)
		return read_directly(pid, address, to, size);
	for (size_t done = 0; done < size; done += sizeof(watch->buffer)) {
		size_t part = MIN(size - done, sizeof(watch->buffer));
		bool is_read;

		watch->state = WATCH_AWAY;
		is_read = read_directly(pid, address + done, watch->buffer, part);
		if (!leave_away(watch, WATCH_RUNNING))
			longjmp(watch->way_out, 1);
		if (!is_read)
			return false;
		memcpy((char *)to + done, watch->buffer, part);
	}
	return true;
}

struct watched_job {
	struct job job;
	void (*function)(void *context);
	void *context;
	struct memory_watch watch;
};

static void run_job(struct job *job)
{
	struct watched_job *watched = (struct watched_job *)job;

	if (leave_away(&watched->watch, WATCH_RUNNING))
		memory_watch_run(&watched->watch, watched->function, watched->context);
}

static void destroy_job(struct job *job)
{
	free(job);
}

bool memory_watch_try(struct workers *workers, pid_t pid, void (*function)(void *context),
		      void *context)
{
	struct watched_job *watched;
	bool is_done;

	if (current) {
		function(context);
		return true;
	}
	watched = xmalloc(sizeof(*watched));
	watched->job = (struct job){ .run = run_job,
				     .destroy = destroy_job,
				     .lane = job_lane_of_task(pid) };
	watched->function = function;
	watched->context = context;
	watched->watch.state = WATCH_AWAY;
	is_done = workers_try(workers, &watched->job);
	/* It may have come out of its read just now, and be using the caller's data again. */
	while (!is_done && !memory_watch_abandon(&watched->watch)) {
		usleep(100);
		is_done = job_is_done(&watched->job);
	}
	job_release(&watched->job);
	return is_done;
}
