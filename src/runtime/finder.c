#include "runtime/finder.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/memory_bound.h"
#include "base/table.h"
#include "base/thread.h"
#include "runtime/listener.h"

/* While the listener is at work, the idle thread looks this often whether it is stuck. */
#define LOOK_EVERY_NS (2 * READ_PATIENCE_NS)
#define LOOK_FOR_NS (2 * NS_PER_S)

enum {
	INBOX_BYTES = 8 << 20,
	FEED_BYTES = 16 << 20,
	MAX_PLAIN_FILES = 4096,
	MOST_RECORDS_AT_ONCE = 64,
};

enum message_kind {
	MESSAGE_MAPPED,
	MESSAGE_FORGET,
	MESSAGE_RECORD,
};

struct message {
	enum message_kind kind;
	struct process_ref process;
	struct mapped_code code; /* holds a reference to its binary */
	struct sent_record sent;
};

typedef ARRAY(struct message) message_list;

/* A process, as the collector has reported it. */
struct followed {
	uint64_t id;
	bool sampled;
	uint64_t last_posted; /* the progress at its last mapping's message; 0 if it had none */
};

struct runtime_finder {
	const struct sampler_config *config;
	struct publisher *publisher;
	const struct log *log;
	struct runtime_maps *maps;
	struct name_feed *feed;
	struct code_owners *owners;
	struct listener *listener;
	struct attachments *attachments; /* the thread's, unless the listener has borrowed them */
	struct table followed;		 /* the collector's */
	pthread_t thread;
	bool has_thread;
	int answers_fd;

	/* The lock covers all that follows. Nobody waits for anything while holding it. */
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	message_list inbox;
	size_t inbox_bytes;
	uint64_t posted, handled;
	bool is_idle;	 /* the thread is waiting for work */
	bool is_looking; /* and wakes now and then, to look at the listener */
	bool has_dropped_names;
	bool is_lent;	  /* the listener has the attachments */
	uint64_t lent_at; /* when it last got them */
	uint64_t lent_progress;
	bool is_awaited;
	bool has_overflowed;
	atomic_bool is_ending;
	struct table plain_files; /* IDs of binaries that hold no runtime */
};

static void message_deinit(struct message *message)
{
	binary_unref(message->code.binary);
	free(message->sent.record);
}

static size_t inbox_limit(void)
{
	return MIN(INBOX_BYTES, memory_share(MEMORY_RUNTIME_NAMES) / 4);
}

/* A name can be asked for again, where an overflow makes every process start afresh. */
static bool has_room_for_names(struct runtime_finder *finder)
{
	bool has_room;

	pthread_mutex_lock(&finder->lock);
	has_room = !memory_is_bounded() || finder->inbox_bytes < inbox_limit() / 4 * 3;
	pthread_mutex_unlock(&finder->lock);
	return has_room;
}

/* Takes what the message holds. The thread may sleep on until runtime_finder_wake(). */
static bool post(struct runtime_finder *finder, struct message message)
{
	size_t cost = sizeof(message) + message.sent.size;
	bool fits;

	pthread_mutex_lock(&finder->lock);
	fits = finder->inbox_bytes + cost <= inbox_limit();
	if (fits) {
		array_push(&finder->inbox, message);
		finder->inbox_bytes += cost;
		finder->posted++;
	}
	finder->has_overflowed |= !fits;
	pthread_mutex_unlock(&finder->lock);
	if (!fits)
		message_deinit(&message);
	return fits;
}

void runtime_finder_wake(struct runtime_finder *finder)
{
	bool has_work;

	if (!finder)
		return;
	pthread_mutex_lock(&finder->lock);
	has_work = finder->inbox.len;
	pthread_mutex_unlock(&finder->lock);
	if (has_work)
		pthread_cond_signal(&finder->has_work);
}

static bool send_from_host(void *finder, const void *record, size_t size)
{
	bool is_sent = runtime_finder_learn(finder, record, size);

	runtime_finder_wake(finder);
	return is_sent;
}

static void start_listener(struct runtime_finder *finder)
{
	struct error err;

	if (listener_start(finder->listener, &err) < 0)
		log_warning(finder->log, "generated code may lack names: %s", err.message);
}

static void on_claimed(void *context, struct process_ref process,
		       const struct runtime_attachment *attachment)
{
	struct runtime_finder *finder = context;

	if (!attachment)
		code_owners_remove(finder->owners, process.id);
	else
		code_owners_add(finder->owners, process.id,
				&(struct code_owner){
					attachment->claims,
					.host = { finder->config, runtime_maps_shared(finder->maps),
						  send_from_host, finder, attachment->memory,
						  attachment->process, NULL },
					.reuse = attachment->reuse,
				});
	publisher_note_claims(finder->publisher, process.pid);
	if (attachment)
		start_listener(finder);
}

static bool is_from_same_runtime(const struct runtime_record *a, const struct runtime_record *b)
{
	return a->pid == b->pid && a->runtime == b->runtime;
}

static void learn_records(void *context, const struct sent_record *records, size_t count)
{
	struct runtime_finder *finder = context;

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       is_from_same_runtime(records[first].record, records[end].record))
			end++;
		name_feed_set_source(finder->feed, records[first].record->pid);
		attachments_learn(finder->attachments, records + first, end - first);
	}
}

/* Call it with the lock held. */
static void note_handled(struct runtime_finder *finder, uint64_t progress)
{
	finder->handled = progress;
	if (finder->is_awaited)
		eventfd_write(finder->answers_fd, 1);
	finder->is_awaited = false;
	name_feed_advance(finder->feed, progress);
}

/* The loan counts as a message, so that whoever waits for the progress so far waits for it too. */
static bool lend(void *context)
{
	struct runtime_finder *finder = context;
	bool is_free;

	pthread_mutex_lock(&finder->lock);
	is_free = finder->is_idle && !finder->inbox.len && !finder->is_ending;
	if (is_free) {
		finder->is_lent = true;
		finder->lent_at = clock_monotonic();
		finder->lent_progress = ++finder->posted;
		if (!finder->is_looking)
			pthread_cond_signal(&finder->has_work);
	}
	pthread_mutex_unlock(&finder->lock);
	return is_free;
}

static void end_loan(void *context)
{
	struct runtime_finder *finder = context;
	bool has_dropped_names =
		name_feed_has_dropped(finder->feed) || name_feed_wants_resending(finder->feed);

	pthread_mutex_lock(&finder->lock);
	finder->is_lent = false;
	note_handled(finder, finder->lent_progress);
	finder->has_dropped_names |= has_dropped_names;
	if (!finder->is_idle || has_dropped_names)
		pthread_cond_signal(&finder->has_work);
	pthread_mutex_unlock(&finder->lock);
}

static void pass_on(void *finder, const void *record, size_t size)
{
	runtime_finder_learn(finder, record, size);
}

static void wake(void *finder)
{
	runtime_finder_wake(finder);
}

struct runtime_finder *runtime_finder_create(const struct sampler_plan *plan,
					     struct programs *programs, struct publisher *publisher,
					     const struct log *log, struct error *err)
{
	struct runtime_maps *maps = runtime_maps_create(programs, publisher, err);
	struct runtime_finder *finder;

	if (!maps)
		return NULL;
	finder = xmalloc(sizeof(*finder));
	*finder = (struct runtime_finder){
		&plan->config,
		publisher,
		log,
		maps,
		name_feed_create(FEED_BYTES),
		code_owners_create(),
		.followed = TABLE_OF(struct followed, id),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.plain_files = TABLE_OF_KEYS(uint64_t),
	};
	finder->attachments =
		attachments_create(plan->config.runtimes, maps, finder->feed,
				   &(struct attachment_hooks){ finder, on_claimed }, log);
	finder->listener = listener_create(
		plan, programs,
		&(struct listener_hooks){ finder, lend, learn_records, end_loan, pass_on, wake },
		err);
	if (!finder->listener)
		runtime_finder_destroy(TAKE_PTR(finder));
	return finder;
}

void runtime_finder_destroy(struct runtime_finder *finder)
{
	if (!finder)
		return;
	pthread_mutex_lock(&finder->lock);
	finder->is_ending = true;
	pthread_mutex_unlock(&finder->lock);
	pthread_cond_signal(&finder->has_work);
	if (finder->has_thread)
		pthread_join(finder->thread, NULL);
	listener_destroy(finder->listener);
	attachments_destroy(finder->attachments);
	array_for_each(message, &finder->inbox)
		message_deinit(message);
	array_deinit(&finder->inbox);
	table_deinit(&finder->followed);
	table_deinit(&finder->plain_files);
	code_owners_destroy(finder->owners);
	name_feed_destroy(finder->feed);
	runtime_maps_destroy(finder->maps);
	free(finder);
}

static void note_plain_file(struct runtime_finder *finder, const struct binary *binary)
{
	uint64_t id = binary_id(binary);

	pthread_mutex_lock(&finder->lock);
	if (finder->plain_files.len == MAX_PLAIN_FILES)
		table_clear(&finder->plain_files);
	table_insert(&finder->plain_files, &id, NULL);
	pthread_mutex_unlock(&finder->lock);
}

/* Handing work to a worker costs more than a record's reads, so those that came together go so. */
static size_t learn_run(struct runtime_finder *finder, const struct message *messages, size_t left)
{
	struct sent_record run[MOST_RECORDS_AT_ONCE];
	size_t count = 0;

	for (; count < MIN(left, ARRAY_SIZE(run)) && messages[count].kind == MESSAGE_RECORD;
	     count++)
		run[count] = messages[count].sent;
	learn_records(finder, run, count);
	return count;
}

/* Returns how many of the messages it dealt with. */
static size_t handle(struct runtime_finder *finder, const struct message *message, size_t left)
{
	cpu_account_switch(message->kind == MESSAGE_RECORD ? WORK_SAMPLES : WORK_UPKEEP);
	if (message->kind == MESSAGE_RECORD)
		return learn_run(finder, message, left);
	if (message->kind == MESSAGE_FORGET)
		attachments_forget(finder->attachments, message->process);
	else if (!attachments_add_mapping(finder->attachments, message->process, &message->code))
		note_plain_file(finder, message->code.binary);
	return 1;
}

/* What the thread takes from the inbox at one time. */
struct work {
	message_list messages;
	uint64_t progress;
	bool has_overflowed;
	bool lost_listener; /* and with it some records */
};

/* With the lock held, waits for work, for `deadline`, or for a loan to have lasted too long. */
static void wait_idle(struct runtime_finder *finder, uint64_t deadline)
{
	finder->is_idle = true;
	while (!finder->inbox.len && !finder->has_dropped_names && !finder->is_ending) {
		const uint64_t now = clock_monotonic();

		if (now >= deadline ||
		    (finder->is_lent && now > finder->lent_at + READ_PATIENCE_NS))
			break;
		finder->is_looking = finder->lent_at && now < finder->lent_at + LOOK_FOR_NS;
		thread_wait_until(&finder->has_work, &finder->lock,
				  finder->is_looking ? MIN(deadline, now + LOOK_EVERY_NS)
						     : deadline);
	}
	finder->is_idle = finder->has_dropped_names = false;
}

/* With the lock held, waits for the attachments to come back. False if the listener was stuck. */
static bool recall_loan(struct runtime_finder *finder)
{
	for (uint64_t look_at = finder->lent_at + READ_PATIENCE_NS; finder->is_lent;) {
		if (thread_wait_until(&finder->has_work, &finder->lock, look_at))
			continue;
		if (finder->is_lent && listener_abandon(finder->listener)) {
			finder->is_lent = false;
			return false;
		}
		look_at = clock_monotonic() + READ_PATIENCE_NS;
	}
	return true;
}

/* Waits for messages until `deadline`. False once the thread is to end. */
static bool take_work(struct runtime_finder *finder, uint64_t deadline, struct work *work)
{
	bool goes_on, lost_listener;

	pthread_mutex_lock(&finder->lock);
	wait_idle(finder, deadline);
	lost_listener = !recall_loan(finder);
	goes_on = !finder->is_ending;
	if (goes_on) {
		*work = (struct work){ finder->inbox, finder->posted, finder->has_overflowed,
				       lost_listener };
		finder->inbox = (message_list){ 0 };
		finder->inbox_bytes = 0;
		finder->has_overflowed = false;
	}
	pthread_mutex_unlock(&finder->lock);
	return goes_on;
}

/* The programs send a name only once, so asking for dropped ones cannot wait for a message. */
static uint64_t next_deadline(struct runtime_finder *finder)
{
	uint64_t retry = attachments_retry(finder->attachments);

	cpu_account_flush();
	return name_feed_has_dropped(finder->feed) ? MIN(retry, clock_monotonic() + NS_PER_S)
						   : retry;
}

static void *run(void *argument)
{
	struct runtime_finder *finder = argument;
	struct work work;

	thread_raise_priority();
	while (take_work(finder, next_deadline(finder), &work)) {
		if (work.lost_listener) {
			attachments_give_up_learning(finder->attachments);
			start_listener(finder);
		}
		for (size_t i = 0; i < work.messages.len && !finder->is_ending;)
			i += handle(finder, &work.messages.items[i], work.messages.len - i);
		array_for_each(message, &work.messages)
			message_deinit(message);
		array_deinit(&work.messages);
		if (work.has_overflowed) {
			log_warning(finder->log,
				    "reading the language runtimes fell behind, so some "
				    "of their frames are missing or have no names");
			attachments_forget_all(finder->attachments);
			publisher_announce_all(finder->publisher);
		}
		if (work.has_overflowed || work.lost_listener ||
		    name_feed_wants_resending(finder->feed)) {
			runtime_maps_resend_names(finder->maps);
			name_feed_note_resending(finder->feed, clock_monotonic());
		}
		pthread_mutex_lock(&finder->lock);
		note_handled(finder, work.progress);
		pthread_mutex_unlock(&finder->lock);
	}
	return NULL;
}

int runtime_finder_start(struct runtime_finder *finder, int answers_fd, struct error *err)
{
	finder->answers_fd = answers_fd;
	finder->has_thread = thread_start(&finder->thread, run, finder, err) == 0;
	return finder->has_thread ? 0 : -1;
}

struct name_feed *runtime_finder_feed(const struct runtime_finder *finder)
{
	return finder->feed;
}

static bool may_hold_runtime(struct runtime_finder *finder, const struct mapping *mapping)
{
	uint64_t id;
	bool is_plain;

	if (!mapping->file || binary_size(mapping->file->binary) < RUNTIME_SMALLEST_FILE)
		return false;
	id = binary_id(mapping->file->binary);
	pthread_mutex_lock(&finder->lock);
	is_plain = table_find(&finder->plain_files, &id);
	pthread_mutex_unlock(&finder->lock);
	return !is_plain;
}

static void post_about(struct runtime_finder *finder, enum message_kind kind,
		       const struct process *process, struct mapped_code code)
{
	post(finder, (struct message){ kind, { process->id, process->pid }, code, { 0 } });
	runtime_finder_wake(finder);
}

bool runtime_finder_mapped(struct runtime_finder *finder, const struct process *process,
			   const struct mapping *mapping)
{
	struct followed *followed;

	/* The pid of one that has ended is another's by now. */
	if (!finder || process->ended || !may_hold_runtime(finder, mapping))
		return false;
	followed = table_insert(&finder->followed, &process->id, NULL);
	post_about(finder, MESSAGE_MAPPED, process,
		   (struct mapped_code){ binary_ref(mapping->file->binary), mapping->start,
					 mapping->end - mapping->start, mapping->offset,
					 followed->sampled });
	followed->last_posted = runtime_finder_progress(finder);
	return true;
}

void runtime_finder_sampled(struct runtime_finder *finder, const struct process *process,
			    bool is_announcement)
{
	AUTO(address_space_deinit) struct address_space space = { 0 };
	struct followed *followed;

	if (!finder || process->ended)
		return;
	followed = table_insert(&finder->followed, &process->id, NULL);
	if (followed->sampled && !is_announcement)
		return;
	followed->sampled = true;
	process_flatten(process, &space);
	array_for_each(mapping, &space.live)
		runtime_finder_mapped(finder, process, mapping);
}

void runtime_finder_forget(struct runtime_finder *finder, const struct process *process)
{
	struct followed *followed = finder ? table_find(&finder->followed, &process->id) : NULL;

	if (!followed)
		return;
	if (followed->last_posted)
		post_about(finder, MESSAGE_FORGET, process, (struct mapped_code){ 0 });
	table_remove(&finder->followed, followed);
}

bool runtime_finder_learn(struct runtime_finder *finder, const void *record, size_t size)
{
	const struct runtime_record *header = record;

	if (!finder || size < sizeof(*header) || !header->runtime ||
	    header->runtime >= RUNTIME_COUNT)
		return false;
	if (!has_room_for_names(finder)) {
		name_feed_note_refusal(finder->feed);
		return false;
	}
	return post(finder,
		    (struct message){ MESSAGE_RECORD, .sent = { xmemdup(record, size), size } });
}

void runtime_finder_flush(struct runtime_finder *finder)
{
	if (finder)
		listener_flush(finder->listener);
}

uint64_t runtime_finder_progress(struct runtime_finder *finder)
{
	uint64_t posted;

	if (!finder)
		return 0;
	pthread_mutex_lock(&finder->lock);
	posted = finder->posted;
	pthread_mutex_unlock(&finder->lock);
	return posted;
}

struct code_owners *runtime_finder_owners(const struct runtime_finder *finder)
{
	return finder ? finder->owners : NULL;
}

bool runtime_finder_is_behind(struct runtime_finder *finder, uint64_t process_id)
{
	const struct followed *followed =
		finder ? table_find(&finder->followed, &process_id) : NULL;
	bool is_behind;

	if (!followed)
		return false;
	pthread_mutex_lock(&finder->lock);
	is_behind = followed->last_posted > finder->handled;
	pthread_mutex_unlock(&finder->lock);
	return is_behind;
}

void runtime_finder_await(struct runtime_finder *finder)
{
	pthread_mutex_lock(&finder->lock);
	if (finder->handled == finder->posted)
		eventfd_write(finder->answers_fd, 1);
	else
		finder->is_awaited = true;
	pthread_mutex_unlock(&finder->lock);
	runtime_finder_wake(finder);
}
