#include "runtime/names.h"

#include <string.h>

#include "base/array.h"
#include "base/memory_bound.h"
#include "base/table.h"
#include "base/thread.h"

enum {
	/* About 50,000 functions. */
	BYTES_BETWEEN_RESENDINGS = 8 << 20,
	SOURCE_SLOTS = 251,
	/* Once names take half of their share, a process may add this part of it for each batch. */
	FAIR_PART = 32,
	/* A refused name comes again after the next batch, so it can be missing from two more. */
	BATCHES_AFTER_REFUSAL = 3,
};

struct name {
	struct name_key key;
	void *bytes;
	uint32_t size;
	uint32_t age; /* the number of resendings when it was last put or used */
};

typedef ARRAY(struct name) name_list;

struct name_feed {
	pthread_mutex_t lock;
	pthread_cond_t advanced;
	name_list names;
	size_t bytes, limit;
	size_t bytes_since_resending;
	bool wants_start_lines;
	bool has_dropped;
	bool has_refused;	     /* for lack of memory, since the feed was last emptied */
	size_t put_by[SOURCE_SLOTS]; /* bytes since then, by a hash of the pid */
	uint32_t source;
	uint32_t age;
	uint64_t aged_at;
	uint64_t progress;
};

struct name_store {
	struct table names;
	uint32_t age;
	uint64_t aged_at; /* 0 once the older names are gone */
	unsigned batches_lacking;
};

/* With its place in the store's table, and the heap's own header. */
static size_t memory_of(size_t size)
{
	return 2 * sizeof(struct name) + size;
}

static void free_name(struct name *name)
{
	if (name->bytes)
		memory_release(MEMORY_RUNTIME_NAMES, memory_of(name->size));
	free(name->bytes);
}

struct name_feed *name_feed_create(size_t limit)
{
	struct name_feed *feed = xcalloc(1, sizeof(*feed));

	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->advanced, NULL);
	feed->limit = limit;
	return feed;
}

void name_feed_destroy(struct name_feed *feed)
{
	if (!feed)
		return;
	array_for_each(name, &feed->names)
		free_name(name);
	array_deinit(&feed->names);
	pthread_cond_destroy(&feed->advanced);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}

void name_feed_ask_for_start_lines(struct name_feed *feed)
{
	feed->wants_start_lines = true;
}

bool name_feed_wants_start_lines(const struct name_feed *feed)
{
	return feed->wants_start_lines;
}

void name_feed_set_source(struct name_feed *feed, uint32_t pid)
{
	pthread_mutex_lock(&feed->lock);
	feed->source = pid % SOURCE_SLOTS;
	pthread_mutex_unlock(&feed->lock);
}

static bool admit(const struct name_feed *feed, size_t size)
{
	if (!memory_holds_over(MEMORY_RUNTIME_NAMES, 50) ||
	    feed->put_by[feed->source] < memory_share(MEMORY_RUNTIME_NAMES) / FAIR_PART)
		return memory_admit(MEMORY_RUNTIME_NAMES, memory_of(size));
	memory_refuse(MEMORY_RUNTIME_NAMES);
	return false;
}

void name_feed_put(struct name_feed *feed, struct name_key key, const void *bytes, size_t size)
{
	const size_t cost = sizeof(struct name) + size;

	pthread_mutex_lock(&feed->lock);
	if (cost > feed->limit - feed->bytes) {
		/* What could never fit is not worth sending again. */
		feed->has_dropped |= cost <= feed->limit;
	} else if (!admit(feed, size)) {
		feed->has_refused = true;
	} else {
		memory_hold(MEMORY_RUNTIME_NAMES, memory_of(size));
		feed->put_by[feed->source] += memory_of(size);
		array_push(&feed->names,
			   (struct name){ key, xmemdup(bytes, size), size, feed->age });
		feed->bytes += cost;
		feed->bytes_since_resending += cost;
	}
	pthread_mutex_unlock(&feed->lock);
}

void name_feed_note_refusal(struct name_feed *feed)
{
	memory_refuse(MEMORY_RUNTIME_NAMES);
	pthread_mutex_lock(&feed->lock);
	feed->has_refused = true;
	pthread_mutex_unlock(&feed->lock);
}

bool name_feed_wants_resending(struct name_feed *feed)
{
	size_t between = MIN(BYTES_BETWEEN_RESENDINGS, memory_share(MEMORY_RUNTIME_NAMES) / 2);
	bool wanted;

	pthread_mutex_lock(&feed->lock);
	/* While the feed is still full, whatever came again would be dropped again. */
	wanted = feed->bytes <= feed->limit / 2 &&
		 (feed->has_dropped || feed->bytes_since_resending > between);
	pthread_mutex_unlock(&feed->lock);
	return wanted;
}

bool name_feed_has_dropped(struct name_feed *feed)
{
	bool has_dropped;

	pthread_mutex_lock(&feed->lock);
	has_dropped = feed->has_dropped || feed->has_refused;
	pthread_mutex_unlock(&feed->lock);
	return has_dropped;
}

void name_feed_note_resending(struct name_feed *feed, uint64_t time)
{
	pthread_mutex_lock(&feed->lock);
	feed->has_dropped = false;
	feed->bytes_since_resending = 0;
	feed->age++;
	feed->aged_at = time;
	pthread_mutex_unlock(&feed->lock);
}

void name_feed_advance(struct name_feed *feed, uint64_t progress)
{
	pthread_mutex_lock(&feed->lock);
	feed->progress = progress;
	pthread_cond_broadcast(&feed->advanced);
	pthread_mutex_unlock(&feed->lock);
}

bool name_feed_wait(struct name_feed *feed, uint64_t progress, uint64_t deadline)
{
	bool reached;

	pthread_mutex_lock(&feed->lock);
	while (feed->progress < progress &&
	       thread_wait_until(&feed->advanced, &feed->lock, deadline))
		;
	reached = feed->progress >= progress;
	pthread_mutex_unlock(&feed->lock);
	return reached;
}

struct name_store *name_store_create(void)
{
	struct name_store *store = xcalloc(1, sizeof(*store));

	store->names = TABLE_OF(struct name, key);
	return store;
}

void name_store_destroy(struct name_store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < store->names.len; i++)
		free_name(table_at(&store->names, i));
	table_deinit(&store->names);
	free(store);
}

bool name_store_fill(struct name_store *store, struct name_feed *feed)
{
	AUTO_ARRAY name_list names = { 0 };
	bool has_aged;

	pthread_mutex_lock(&feed->lock);
	names = feed->names;
	feed->names = (name_list){ 0 };
	feed->bytes = 0;
	if (feed->has_refused)
		store->batches_lacking = BATCHES_AFTER_REFUSAL;
	else if (store->batches_lacking)
		store->batches_lacking--;
	/* Until now, what was refused would only have been refused again. */
	feed->has_dropped |= feed->has_refused;
	feed->has_refused = false;
	memset(feed->put_by, 0, sizeof(feed->put_by));
	/* One resending at a time: moving the moment on could put off forgetting for ever. */
	has_aged = feed->age != store->age && !store->aged_at;
	if (has_aged) {
		store->age = feed->age;
		store->aged_at = feed->aged_at;
	}
	pthread_mutex_unlock(&feed->lock);
	array_for_each(name, &names) {
		struct name *entry = table_insert(&store->names, &name->key, NULL);

		free_name(entry);
		*entry = *name;
	}
	return has_aged;
}

const void *name_store_find(struct name_store *store, struct name_key key, size_t *size)
{
	struct name *name = table_find(&store->names, &key);

	if (!name)
		return NULL;
	name->age = MAX(name->age, store->age);
	*size = name->size;
	return name->bytes;
}

bool name_store_lacks_room(const struct name_store *store)
{
	return store->batches_lacking;
}

bool name_store_is_forgetting(const struct name_store *store)
{
	return store->aged_at;
}

void name_store_forget(struct name_store *store, uint64_t time)
{
	if (!store->aged_at || time <= store->aged_at)
		return;
	store->aged_at = 0;
	for (size_t i = store->names.len; i--;) {
		struct name *name = table_at(&store->names, i);

		if (name->age < store->age) {
			free_name(name);
			table_remove(&store->names, name);
		}
	}
}
