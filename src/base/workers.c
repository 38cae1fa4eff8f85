#include "base/workers.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"

#define LOOK_EVERY_NS (2 * NS_PER_MS)
#define DEFAULT_PATIENCE_NS (20 * NS_PER_MS)
#define IDLE_NS (30 * NS_PER_S)

enum {
	MAX_THREADS = 32,
	FULL_WAITS_PER_SECOND = 3,
};

struct workers {
	struct worker_settings settings;
	pthread_mutex_t lock; /* covers all that follows, and the jobs' private parts */
	pthread_cond_t has_work, has_finished;
	struct job *queue, **queue_end, *running;
	unsigned threads, busy;
	bool is_destroyed; /* the last thread frees it */
	uint64_t second, patience_spent;
};

struct workers *workers_create(struct worker_settings settings)
{
	struct workers *workers = xcalloc(1, sizeof(*workers));

	workers->settings = settings;
	workers->settings.patience_ns = settings.patience_ns ?: DEFAULT_PATIENCE_NS;
	workers->queue_end = &workers->queue;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->has_work, NULL);
	pthread_cond_init(&workers->has_finished, NULL);
	return workers;
}

static void unlock_and_free_if_unused(struct workers *workers)
{
	bool is_unused = workers->is_destroyed && !workers->threads;

	pthread_mutex_unlock(&workers->lock);
	if (!is_unused)
		return;
	pthread_mutex_destroy(&workers->lock);
	pthread_cond_destroy(&workers->has_work);
	pthread_cond_destroy(&workers->has_finished);
	free(workers);
}

void workers_destroy(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->is_destroyed = true;
	while (workers->queue) {
		struct job *job = workers->queue;

		workers->queue = job->next;
		job_release(job);
	}
	pthread_cond_broadcast(&workers->has_work);
	unlock_and_free_if_unused(workers);
}

static const struct job *lane_holder(const struct workers *workers, uint64_t lane)
{
	for (const struct job *job = workers->running; job && lane; job = job->next) {
		if (job->lane == lane)
			return job;
	}
	return NULL;
}

/* The link to the first job that may start, or NULL. */
static struct job **first_ready(struct workers *workers)
{
	for (struct job **link = &workers->queue; *link; link = &(*link)->next) {
		if (!lane_holder(workers, (*link)->lane))
			return link;
	}
	return NULL;
}

static void *work(void *argument);

/* Returns true if there is an idle thread, which the caller must wake. Otherwise it adds one. */
static bool find_or_add_thread(struct workers *workers)
{
	pthread_t thread;

	if (workers->threads > workers->busy)
		return true;
	errno = 0;
	if (workers->threads < MAX_THREADS && thread_start(&thread, work, workers, NULL) == 0) {
		pthread_detach(thread);
		workers->threads++;
	} else if (!workers->threads && errno == ENOMEM) {
		/* No room for a stack. The jobs would never run, and look like a hung disk. */
		alloc_fail();
	}
	return false;
}

/*
 * Lets go of the lock meanwhile. The woken thread often takes this one's CPU at once, and would
 * only go back to sleep on the lock.
 */
static void wake_unlocked(struct workers *workers, int (*wake)(pthread_cond_t *),
			  pthread_cond_t *condition)
{
	pthread_mutex_unlock(&workers->lock);
	wake(condition);
	pthread_mutex_lock(&workers->lock);
}

/* Moves the job from the queue to the front of `running`. */
static struct job *begin_job(struct workers *workers, struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	if (!*link)
		workers->queue_end = link;
	job->next = workers->running;
	job->thread = gettid();
	job->started_at = clock_monotonic();
	workers->running = job;
	workers->busy++;
	if (first_ready(workers) && find_or_add_thread(workers))
		pthread_cond_signal(&workers->has_work);
	return job;
}

static void end_job(struct workers *workers, struct job *job)
{
	struct job **link = &workers->running;
	const bool is_awaited = job->is_awaited;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	workers->busy--;
	job->is_done = true;
	if (!is_awaited && !workers->is_destroyed && workers->settings.done_fd >= 0)
		eventfd_write(workers->settings.done_fd, 1);
	job_release(job);
	if (is_awaited)
		wake_unlocked(workers, pthread_cond_broadcast, &workers->has_finished);
}

static void *work(void *argument)
{
	struct workers *workers = argument;
	uint64_t idle_until = clock_monotonic() + IDLE_NS;

	setpriority(PRIO_PROCESS, gettid(), workers->settings.niceness);
	pthread_mutex_lock(&workers->lock);
	while (!workers->is_destroyed) {
		struct job **link = first_ready(workers), *job;
		uint64_t start_at = workers->running ? workers->running->started_at +
							       workers->settings.stagger_ns
						     : 0;

		if (!link && clock_monotonic() >= idle_until)
			break;
		if (!link || clock_monotonic() < start_at) {
			thread_wait_until(&workers->has_work, &workers->lock,
					  link ? start_at : idle_until);
			continue;
		}
		job = begin_job(workers, link);
		pthread_mutex_unlock(&workers->lock);
		cpu_account_switch(job->work);
		if (job->refs > 1)
			job->run(job);
		cpu_account_flush();
		pthread_mutex_lock(&workers->lock);
		end_job(workers, job);
		idle_until = clock_monotonic() + IDLE_NS;
	}
	workers->threads--;
	unlock_and_free_if_unused(workers);
	return NULL;
}

/* Jobs that nobody wants any more would pile up behind one that is stuck. */
static void drop_unwanted(struct workers *workers)
{
	struct job **link = &workers->queue;

	while (*link) {
		struct job *job = *link;

		if (job->refs > 1) {
			link = &job->next;
			continue;
		}
		*link = job->next;
		job_release(job);
	}
	workers->queue_end = link;
}

/* Returns whether the caller must wake a thread. */
static bool enqueue(struct workers *workers, struct job *job)
{
	bool has_free_lane = !lane_holder(workers, job->lane);

	if (!has_free_lane || workers->busy == MAX_THREADS)
		drop_unwanted(workers);
	job->refs = 2;
	job->work = cpu_account_current();
	*workers->queue_end = job;
	workers->queue_end = &job->next;
	return has_free_lane && find_or_add_thread(workers);
}

void workers_submit(struct workers *workers, struct job *job)
{
	bool must_wake;

	pthread_mutex_lock(&workers->lock);
	must_wake = enqueue(workers, job);
	pthread_mutex_unlock(&workers->lock);
	if (must_wake)
		pthread_cond_signal(&workers->has_work);
}

/*
 * Whether the job, or the one before it in its lane, is blocked. On a busy machine a job can be
 * late for lack of a CPU alone, as its caller would have been.
 */
static bool is_blocked(struct workers *workers, const struct job *job)
{
	const struct job *running = job->thread ? job : lane_holder(workers, job->lane);
	pid_t thread = running ? running->thread : 0;
	bool blocked;

	if (!thread)
		return workers->threads == workers->busy;
	pthread_mutex_unlock(&workers->lock);
	blocked = thread_is_blocked(thread);
	pthread_mutex_lock(&workers->lock);
	return blocked;
}

/* Whether a job that has just been queued has no prospect of starting soon. */
static bool is_hopeless(struct workers *workers, const struct job *job)
{
	const struct job *holder = lane_holder(workers, job->lane);

	if (!holder)
		return workers->threads == workers->busy;
	return clock_monotonic() - holder->started_at > workers->settings.patience_ns &&
	       is_blocked(workers, job);
}

/* Counts one look at a blocked job. Returns whether this second allows another. */
static bool spend_patience(struct workers *workers)
{
	uint64_t second = clock_monotonic() / NS_PER_S;

	if (workers->second != second)
		workers->patience_spent = 0;
	workers->second = second;
	workers->patience_spent += LOOK_EVERY_NS;
	return workers->patience_spent < FULL_WAITS_PER_SECOND * workers->settings.patience_ns;
}

bool workers_try(struct workers *workers, struct job *job)
{
	uint64_t blocked_ns = 0;
	bool must_wake;

	if (!workers) {
		job->refs = 1;
		job->run(job);
		job->is_done = true;
		return true;
	}
	pthread_mutex_lock(&workers->lock);
	must_wake = enqueue(workers, job);
	job->is_awaited = !is_hopeless(workers, job);
	if (must_wake)
		wake_unlocked(workers, pthread_cond_signal, &workers->has_work);
	while (job->is_awaited && !job->is_done) {
		thread_wait_until(&workers->has_finished, &workers->lock,
				  clock_monotonic() + LOOK_EVERY_NS);
		if (job->is_done || !is_blocked(workers, job))
			continue;
		blocked_ns += LOOK_EVERY_NS;
		job->is_awaited =
			spend_patience(workers) && blocked_ns < workers->settings.patience_ns;
	}
	pthread_mutex_unlock(&workers->lock);
	return job->is_done;
}

bool job_is_done(const struct job *job)
{
	return job->is_done;
}

void job_release(struct job *job)
{
	if (job && !--job->refs)
		job->destroy(job);
}
