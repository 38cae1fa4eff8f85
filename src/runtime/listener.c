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
	struct memory_watch *watch; /* the thread's, during a turn */
	pid_t tid;
};

/* What the thread has taken from the ring. It is the thread's own, and outlasts the listener. */
struct turn {
	struct listener_hooks hooks;
	ARRAY(struct sent_record) records;
};

struct listener *listener_create(const struct sampler_plan *plan, struct programs *programs,
				 const struct listener_hooks *hooks, struct error *err)
{
	struct listener *listener = xmalloc(sizeof(*listener));

	*listener = (struct listener){ *hooks, PTHREAD_MUTEX_INITIALIZER,
				       .end_fd = eventfd(0, EFD_CLOEXEC) };
	if (listener->end_fd < 0)
		error_errno(err, errno, "cannot start the finder");
	else if (ring_init(&listener->ring, programs, "step_ring", plan->sizes.step_ring_bytes,
			   err) == 0)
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
	struct turn *turn = context;

	array_push(&turn->records, (struct sent_record){ xmemdup(record, size), size });
}

/* The turn begins before the ring is read, so a flush finds each record in one or the other. */
static bool begin_turn(struct listener *listener, struct turn *turn)
{
	bool has_turn;

	pthread_mutex_lock(&listener->lock);
	has_turn = !listener->was_abandoned && listener->hooks.take_turn(listener->hooks.context);
	if (has_turn)
		ring_read(&listener->ring, keep_record, turn);
	pthread_mutex_unlock(&listener->lock);
	return has_turn;
}

static void learn(void *context)
{
	const struct turn *turn = context;

	turn->hooks.learn(turn->hooks.context, turn->records.items, turn->records.len);
}

/* False if the thread was abandoned. The listener may be gone by then. */
static bool handle_records(struct listener *listener, struct turn *turn, struct memory_watch *watch)
{
	bool goes_on;

	if (!begin_turn(listener, turn)) {
		listener_flush(listener);
		return true;
	}
	goes_on = memory_watch_run(watch, learn, turn);
	if (goes_on)
		turn->hooks.end_turn(turn->hooks.context);
	array_for_each(sent, &turn->records)
		free(sent->record);
	turn->records.len = 0;
	return goes_on;
}

static void *run(void *argument)
{
	struct listener *listener = argument;
	AUTO_FREE struct memory_watch *watch = memory_watch_create();
	struct turn turn = { .hooks = listener->hooks };
	struct pollfd fds[] = { { .fd = listener->end_fd, .events = POLLIN },
				{ .fd = listener->ring.fd, .events = POLLIN } };

	listener->watch = watch;
	listener->tid = gettid();
	thread_raise_priority();
	cpu_account_switch(WORK_SAMPLES);
	do {
		cpu_account_flush();
		poll(fds, ARRAY_SIZE(fds), -1);
	} while (!fds[0].revents && handle_records(listener, &turn, watch));
	array_deinit(&turn.records);
	return NULL;
}

int listener_start(struct listener *listener, struct error *err)
{
	if (listener->was_started)
		return 0;
	listener->was_started = true;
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
