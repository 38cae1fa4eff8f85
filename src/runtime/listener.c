#include "runtime/listener.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/cpu_account.h"
#include "base/thread.h"
#include "process/memory_watch.h"

struct listener {
	struct listener_hooks hooks;
	pthread_mutex_t lock; /* covers the ring */
	struct ring ring;
	int end_fd;
	pthread_t thread;
	bool was_started, has_thread, was_abandoned;
	struct memory_watch *watch; /* the thread's */
	pid_t tid;
};

/* What the thread has taken from the ring. It is the thread's own, and outlasts the listener. */
struct taken {
	struct listener_hooks hooks;
	ARRAY(struct sent_record) records;
};

struct listener *listener_create(const struct sampler_plan *plan, struct programs *programs,
				 const struct listener_hooks *hooks, struct error *err)
{
	struct listener *listener = xmalloc(sizeof(*listener));

	*listener = (struct listener){ *hooks, PTHREAD_MUTEX_INITIALIZER, .end_fd = -1 };
	if (!ring_init(&listener->ring, programs, "step_ring", plan->sizes.step_ring_bytes, err))
		return listener;
	listener_destroy(listener);
	return NULL;
}

void listener_destroy(struct listener *listener)
{
	if (!listener)
		return;
	if (listener->has_thread) {
		eventfd_write(listener->end_fd, 1);
		pthread_join(listener->thread, NULL);
	}
	ring_deinit(&listener->ring);
	cleanup_close(&listener->end_fd);
	free(listener);
}

void listener_flush(struct listener *listener)
{
	struct ring *ring = &listener->ring;

	pthread_mutex_lock(&listener->lock);
	/* A later record, still being written, may stand before an earlier one. */
	for (uint64_t end = ring_written(ring); ring_consumed(ring) < end;)
		ring_read(ring, listener->hooks.pass_on, listener->hooks.context);
	pthread_mutex_unlock(&listener->lock);
	listener->hooks.wake(listener->hooks.context);
}

static void keep_record(void *context, const void *record, size_t size)
{
	struct taken *taken = context;

	array_push(&taken->records, (struct sent_record){ xmemdup(record, size), size });
}

/* It borrows first, so after a flush each record is either passed on or covered by a loan. */
static bool borrow_and_take(struct listener *listener, struct taken *taken)
{
	bool has_borrowed;

	pthread_mutex_lock(&listener->lock);
	has_borrowed = !listener->was_abandoned && listener->hooks.borrow(listener->hooks.context);
	if (has_borrowed)
		ring_read(&listener->ring, keep_record, taken);
	pthread_mutex_unlock(&listener->lock);
	return has_borrowed;
}

static void learn(void *context)
{
	const struct taken *taken = context;

	taken->hooks.learn(taken->hooks.context, taken->records.items, taken->records.len);
}

/* False if the thread was abandoned. The listener may be gone by then. */
static bool handle_records(struct listener *listener, struct taken *taken,
			   struct memory_watch *watch)
{
	bool goes_on;

	if (!borrow_and_take(listener, taken)) {
		listener_flush(listener);
		return true;
	}
	goes_on = memory_watch_run(watch, learn, taken);
	if (goes_on)
		taken->hooks.give_back(taken->hooks.context);
	array_for_each(sent, &taken->records)
		free(sent->record);
	taken->records.len = 0;
	return goes_on;
}

static void *run(void *argument)
{
	struct listener *listener = argument;
	AUTO_FREE struct memory_watch *watch = memory_watch_create();
	struct taken taken = { .hooks = listener->hooks };
	struct pollfd fds[] = { { .fd = listener->end_fd, .events = POLLIN },
				{ .fd = listener->ring.fd, .events = POLLIN } };

	listener->watch = watch;
	listener->tid = gettid();
	cpu_account_switch(WORK_SAMPLES);
	do {
		cpu_account_flush();
		poll(fds, ARRAY_SIZE(fds), -1);
	} while (!fds[0].revents && handle_records(listener, &taken, watch));
	array_deinit(&taken.records);
	return NULL;
}

int listener_start(struct listener *listener, struct error *err)
{
	if (listener->was_started)
		return 0;
	listener->was_started = true;
	if (listener->end_fd < 0)
		listener->end_fd = eventfd(0, EFD_CLOEXEC);
	if (listener->end_fd < 0)
		return error_errno(err, errno, "cannot start the listener");
	listener->has_thread = thread_start(&listener->thread, run, listener, err) == 0;
	return listener->has_thread ? 0 : -1;
}

bool listener_abandon(struct listener *listener)
{
	if (!thread_is_blocked(listener->tid) || !memory_watch_abandon(listener->watch))
		return false;
	pthread_detach(listener->thread);
	listener->was_started = listener->has_thread = false;
	listener->was_abandoned = true;
	return true;
}
