#include "agent/pusher.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "agent/pyroscope.h"
#include "agent/store_reader.h"
#include "agent/whole_file.h"
#include "base/clock.h"
#include "base/hash.h"

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
#define LONGEST_RETRY_AFTER_NS (300 * NS_PER_S)
#define STOP_GRACE_NS (3 * NS_PER_S)
/* libcurl looks up from a request once a second, but it cannot leave a name lookup. */
#define ABORT_GRACE_NS (2 * NS_PER_S)

struct pusher {
	const struct push_options *options;
	const char *store_path;
	const struct log *log;
	struct push_client *client;
	pthread_t thread;
	bool running;
	bool abandoned; /* the thread did not end, and may still use all this */

	/* The thread's own. */
	enum push_outcome last_outcome;
	uint64_t pause_ns;

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	store_entry_list queue;
	struct push_stats stats;
	uint64_t stop_at; /* on the monotonic clock; 0 until it is asked to stop */
};

static uint64_t stop_time(struct pusher *pusher)
{
	uint64_t stop_at;

	pthread_mutex_lock(&pusher->mutex);
	stop_at = pusher->stop_at;
	pthread_mutex_unlock(&pusher->mutex);
	return stop_at;
}

static bool is_out_of_time(void *context)
{
	uint64_t stop_at = stop_time(context);

	return stop_at && clock_monotonic() >= stop_at;
}

static bool is_too_old(const struct pusher *pusher, struct store_entry entry)
{
	uint64_t now = clock_wall(), start = entry.start_ms * NS_PER_MS;

	return now > start && now - start > pusher->options->max_age_ns;
}

/* By path each time, since the folder may have been removed and made again. */
static int open_store(const struct pusher *pusher)
{
	return open(pusher->store_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* If this fails, the worst that follows is that a later agent sends some profiles again. */
static void record_position(const struct pusher *pusher, struct store_entry entry)
{
	AUTO_CLOSE int folder = open_store(pusher);
	AUTO_FREE char *line = xasprintf("%s\n", store_entry_name(entry).text);
	struct whole_file file = { folder, STORE_PARTIAL_PUSHED, STORE_PUSHED_FILE, STORE_FILE_MODE,
				   false };

	if (whole_file_write(&file, line, strlen(line)) < 0)
		log_debug(pusher->log, "cannot write " STORE_PUSHED_FILE ": %s", strerror(errno));
}

struct backlog {
	struct pusher *pusher;
	struct store_entry position;
	bool has_position;
	struct store_entry newest;
};

static void note_file(void *context, UNUSED const char *name, const struct store_entry *entry)
{
	struct backlog *backlog = context;

	if (!entry)
		return;
	if (store_entry_compare(entry, &backlog->newest) > 0)
		backlog->newest = *entry;
	if (backlog->has_position && store_entry_compare(entry, &backlog->position) > 0 &&
	    !is_too_old(backlog->pusher, *entry))
		array_push(&backlog->pusher->queue, *entry);
}

/* A store that was never pushed keeps its past to itself. */
static int find_backlog(struct pusher *pusher, struct error *err)
{
	AUTO_CLOSE int folder = open_store(pusher);
	AUTO_FREE char *name = store_read_file(folder, STORE_PUSHED_FILE, NULL);
	struct backlog backlog = { .pusher = pusher };

	if (name) {
		name[strcspn(name, "\n")] = '\0';
		backlog.has_position = store_entry_parse(name, &backlog.position);
	}
	if (store_list(folder, pusher->store_path, note_file, &backlog, err) < 0)
		return -1;
	array_sort(&pusher->queue, store_entry_compare);
	if (!backlog.has_position)
		record_position(pusher, backlog.newest);
	return 0;
}

struct pusher *pusher_create(const struct push_options *options, const char *store_path,
			     const struct log *log, struct error *err)
{
	struct pusher *pusher = xmalloc(sizeof(*pusher));
	pthread_condattr_t monotonic;

	*pusher = (struct pusher){ .options = options,
				   .store_path = store_path,
				   .log = log,
				   .mutex = PTHREAD_MUTEX_INITIALIZER };
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pusher->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	pusher->client = push_client_create(options, is_out_of_time, pusher, err);
	if (pusher->client && find_backlog(pusher, err) == 0)
		return pusher;
	pusher_destroy(pusher);
	return NULL;
}

static struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

/* Each pause is cut by a random share, so that a fleet does not come back all at once. */
static void back_off(struct pusher *pusher, uint64_t retry_after_ns)
{
	uint64_t now = clock_monotonic(), pause;
	struct timespec until;

	pusher->pause_ns = CLAMP(pusher->pause_ns * 2, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
	pause = pusher->pause_ns - hash_mix(now, getpid()) % (pusher->pause_ns / 4);
	until = to_timespec(now + MAX(pause, MIN(retry_after_ns, LONGEST_RETRY_AFTER_NS)));
	pthread_mutex_lock(&pusher->mutex);
	while (!pusher->stop_at &&
	       pthread_cond_timedwait(&pusher->changed, &pusher->mutex, &until) == 0)
		;
	pthread_mutex_unlock(&pusher->mutex);
}

/* Only a change is worth a line, as the next request is seconds away. */
static void report(struct pusher *pusher, enum push_outcome outcome, const struct error *err)
{
	const char *url = pusher->options->url;
	enum log_level level =
		outcome == pusher->last_outcome ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING;

	if (outcome == PUSH_TRY_AGAIN)
		log_write(pusher->log, level, "cannot push to %s, and will try again: %s", url,
			  err->message);
	else if (outcome == PUSH_REFUSED)
		log_write(pusher->log, level, "%s refused a profile: %s", url, err->message);
	else if (outcome != pusher->last_outcome)
		log_note(pusher->log, "pushing to %s again", url);
	pusher->last_outcome = outcome;
	pthread_mutex_lock(&pusher->mutex);
	pusher->stats.failures += outcome != PUSH_ACCEPTED;
	pthread_mutex_unlock(&pusher->mutex);
}

/* Gives PUSH_TRY_AGAIN only once the profile is too old, or the pusher is stopping. */
static enum push_outcome deliver(struct pusher *pusher, struct store_entry entry, const char *body)
{
	while (!is_too_old(pusher, entry) && !is_out_of_time(pusher)) {
		bool is_last_try = stop_time(pusher);
		uint64_t retry_after_ns = 0;
		struct error err = { 0 };
		enum push_outcome outcome =
			push_client_send(pusher->client, body, strlen(body), &retry_after_ns, &err);

		report(pusher, outcome, &err);
		if (outcome != PUSH_TRY_AGAIN) {
			pusher->pause_ns = 0;
			return outcome;
		}
		if (is_last_try)
			break;
		back_off(pusher, retry_after_ns);
	}
	return PUSH_TRY_AGAIN;
}

static bool prepare(struct pusher *pusher, struct store_entry entry, pyroscope_bodies *bodies)
{
	AUTO_CLOSE int folder = open_store(pusher);
	struct error err = { 0 };
	AUTO_PTR(profile) struct profile *profile = store_read_entry(folder, entry, &err);

	if (profile)
		pyroscope_encode(profile, bodies);
	else
		log_write(pusher->log, err.code == ENOENT ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
			  "not pushing %s: %s", store_entry_name(entry).text, err.message);
	return profile;
}

/* Returns the count that the file belongs in, or NULL if it is left for the next agent. */
static uint64_t *push_file(struct pusher *pusher, struct store_entry entry)
{
	AUTO(pyroscope_bodies_deinit) pyroscope_bodies bodies = { 0 };
	bool refused = false;

	if (is_too_old(pusher, entry) || !prepare(pusher, entry, &bodies))
		return &pusher->stats.skipped;
	array_for_each(body, &bodies) {
		enum push_outcome outcome = deliver(pusher, entry, *body);

		if (outcome == PUSH_TRY_AGAIN)
			return is_too_old(pusher, entry) ? &pusher->stats.skipped : NULL;
		refused |= outcome == PUSH_REFUSED;
	}
	return refused ? &pusher->stats.refused : &pusher->stats.pushed;
}

static bool wait_for_file(struct pusher *pusher, struct store_entry *entry)
{
	bool found;

	pthread_mutex_lock(&pusher->mutex);
	while (!pusher->queue.len && !pusher->stop_at)
		pthread_cond_wait(&pusher->changed, &pusher->mutex);
	found = pusher->queue.len;
	if (found)
		*entry = pusher->queue.items[0];
	pthread_mutex_unlock(&pusher->mutex);
	return found;
}

static void *run(void *context)
{
	struct pusher *pusher = context;
	struct store_entry entry;
	uint64_t *count;

	while (wait_for_file(pusher, &entry) && (count = push_file(pusher, entry))) {
		record_position(pusher, entry);
		pthread_mutex_lock(&pusher->mutex);
		++*count;
		memmove(pusher->queue.items, pusher->queue.items + 1,
			--pusher->queue.len * sizeof(entry));
		pthread_mutex_unlock(&pusher->mutex);
	}
	return NULL;
}

int pusher_start(struct pusher *pusher, struct error *err)
{
	int failure = pthread_create(&pusher->thread, NULL, run, pusher);

	if (failure)
		return error_errno(err, failure, "cannot start a thread for --push");
	pthread_setname_np(pusher->thread, "bpfflame-push");
	pusher->running = true;
	return 0;
}

void pusher_stop(struct pusher *pusher)
{
	struct timespec until = to_timespec(clock_wall() + STOP_GRACE_NS + ABORT_GRACE_NS);

	if (!pusher->running)
		return;
	pthread_mutex_lock(&pusher->mutex);
	pusher->stop_at = clock_monotonic() + STOP_GRACE_NS;
	pthread_cond_signal(&pusher->changed);
	pthread_mutex_unlock(&pusher->mutex);
	pusher->running = false;
	pusher->abandoned = pthread_timedjoin_np(pusher->thread, NULL, &until) != 0;
}

void pusher_destroy(struct pusher *pusher)
{
	if (!pusher)
		return;
	pusher_stop(pusher);
	if (pusher->abandoned)
		return;
	push_client_destroy(pusher->client);
	pthread_cond_destroy(&pusher->changed);
	array_deinit(&pusher->queue);
	free(pusher);
}

void pusher_add(struct pusher *pusher, struct store_entry entry)
{
	pthread_mutex_lock(&pusher->mutex);
	array_push(&pusher->queue, entry);
	pthread_cond_signal(&pusher->changed);
	pthread_mutex_unlock(&pusher->mutex);
}

struct push_stats pusher_stats(struct pusher *pusher)
{
	struct push_stats stats;

	pthread_mutex_lock(&pusher->mutex);
	stats = pusher->stats;
	stats.waiting = pusher->queue.len;
	pthread_mutex_unlock(&pusher->mutex);
	return stats;
}
