#include "session/collect/deferred.h"

#include <string.h>

#include "base/cpu_account.h"
#include "process/memory_watch.h"
#include "runtime/step.h"
#include "session/collect/pieces.h"
#include "session/collect/waiting.h"
#include "unwind/examine.h"
#include "unwind/replay.h"

enum {
	DEFAULT_TABLE_BYTES = 8 << 20,
	/* Of the stacks that wait for one drain. A sample that finds no room is [lost]. */
	MAX_TICKET_BYTES = 128 << 20,
};

struct deferred {
	struct tracker *tracker;
	const struct sampler_config *config;
	struct publisher *publisher;
	struct workers *readers;
	struct unwind_tables *tables;
	struct examiner *examiner;
	struct piece_store pieces;
	struct table tickets; /* stacks that wait for their epoch's drain */
	size_t ticket_bytes;
	struct waiting_room waiting;
};

struct ticket {
	uint64_t id;
	struct raw_stack *stack;
	uint32_t epoch;
};

/* A process at one moment. */
struct moment {
	const struct process *process;
	uint64_t time;
	uint32_t claims_seen; /* read before `owner`, so that a later claim is noticed */
	bool is_undecided; /* there are no claims, but the finder has yet to look at the process */
	struct code_owner owner;
};

struct deferred *deferred_create(struct tracker *tracker, const struct crew *crew,
				 const struct session_options *options)
{
	struct deferred *deferred = xmalloc(sizeof(*deferred));

	*deferred = (struct deferred){
		.tracker = tracker,
		.config = &tracker->plan->config,
		.publisher = tracker->publisher,
		.readers = crew->readers,
		.tables =
			unwind_tables_create(options->sampling.table_bytes ?: DEFAULT_TABLE_BYTES),
		.examiner = examiner_create(),
		.tickets = TABLE_OF(struct ticket, id),
	};
	unwind_tables_set_debug_dirs(deferred->tables, options->symbols.debug_dirs,
				     options->symbols.debug_dir_count);
	unwind_tables_use_workers(deferred->tables, crew->builders);
	return deferred;
}

void deferred_destroy(struct deferred *deferred)
{
	if (!deferred)
		return;
	waiting_room_deinit(&deferred->waiting);
	for (size_t i = 0; i < deferred->tickets.len; i++)
		raw_stack_unref(((struct ticket *)table_at(&deferred->tickets, i))->stack);
	table_deinit(&deferred->tickets);
	unwind_tables_destroy(deferred->tables);
	examiner_destroy(deferred->examiner);
	piece_store_deinit(&deferred->pieces);
	free(deferred);
}

static bool locate(void *context, uint64_t address, struct code_location *location)
{
	const struct moment *moment = context;
	const struct mapping *mapping;
	bool changed;

	if (code_claims_reserve(&moment->owner.claims, address)) {
		*location = (struct code_location){ NULL, address, true };
		return true;
	}
	mapping = process_find_mapping(moment->process, address, moment->time, moment->time,
				       &changed);
	if (!mapping)
		return false;
	location->binary = mapping->file ? mapping->file->binary : NULL;
	location->offset = mapping->file ? address - mapping->start + mapping->offset : address;
	location->is_owned =
		(mapping->is_shared && moment->owner.claims.shared) ||
		code_claims_own(&moment->owner.claims,
				mapping->file ? binary_id(location->binary) : 0, location->offset);
	return true;
}

static enum unwind_outcome step(void *context, struct walker *walker,
				const struct stack_snapshot *snapshot)
{
	return runtime_step(&((const struct moment *)context)->owner.host, walker, snapshot);
}

static struct published_file describe(const struct binary *binary)
{
	return (struct published_file){ binary_id(binary), binary_size(binary) };
}

static void upload_page(struct deferred *deferred, struct binary *binary, uint64_t offset)
{
	struct publisher *publisher = deferred->publisher;
	uint32_t number = offset >> UNWIND_PAGE_SHIFT;
	const struct unwind_rule *rules;
	struct unwind_page page;
	size_t rule_count;

	if (!binary || offset >= binary_size(binary) ||
	    publisher_has_page(publisher, binary_id(binary), number))
		return;
	page = unwind_tables_page(deferred->tables, binary, number);
	if (unwind_tables_take_miss(deferred->tables).binary)
		return;
	rules = unwind_tables_rules(deferred->tables, &rule_count);
	publisher_add_rules(publisher, rules, rule_count);
	publisher_add_page(publisher, describe(binary), number, page.rows, page.count);
}

static void publish_mappings(struct deferred *deferred, const struct moment *moment,
			     const struct count_key *key)
{
	const struct process *process = moment->process;
	const struct code_owner *owner = &moment->owner;
	AUTO(address_space_deinit) struct address_space space = { 0 };
	AUTO_ARRAY published_mapping_list list = { 0 };

	process_flatten(process, &space);
	array_for_each(mapping, &space.live) {
		struct published_mapping entry = { mapping->start, mapping->end, mapping->offset,
						   .is_owned = mapping->is_shared &&
							       owner->claims.shared };
		struct published_mapping *last = list.len ? &list.items[list.len - 1] : NULL;

		/* The search in BPF would sort [vsyscall]'s address, above 2^63, as the lowest. */
		if (mapping->start > INT64_MAX)
			continue;
		/* The kernel would take it for a file that has no tables. */
		if (mapping->file && binary_is_pending(mapping->file->binary))
			return;
		if (mapping->file)
			entry.file = describe(mapping->file->binary);
		/* A JIT's code comes in thousands of pieces. */
		if (last && !last->file.id && !entry.file.id && last->end == entry.start &&
		    last->is_owned == entry.is_owned)
			last->end = entry.end;
		else
			array_push(&list, entry);
	}
	if (code_claims_any(&owner->claims))
		code_claims_apply(&owner->claims, &list);
	publisher_add_process(
		deferred->publisher, key,
		&(struct published_process){
			.time = deferred->tracker->known_until,
			.claims = moment->claims_seen,
			.has_jit = process->has_anonymous_code,
			.owner = code_claims_any(&owner->claims) ? owner->host.process.runtime : 0,
			.owns_new_code = owner->claims.anonymous,
			.mappings = list,
		});
}

static void publish_address_rules(struct deferred *deferred, pid_t pid)
{
	size_t count;
	const struct address_rule *found = examiner_findings(deferred->examiner, &count);

	for (size_t i = 0; i < count; i++)
		publisher_add_address_rule(deferred->publisher, pid, found[i].file, found[i].place,
					   found[i].rule);
}

/*
 * Most new processes that are sampled once are never sampled again. One that was there before the
 * run began is seldom that short-lived, and a large machine has thousands to catch up with.
 */
static bool is_worth_publishing(struct process *process)
{
	return ++process->deferred_samples > 1 || process_was_found_running(process);
}

static void publish(struct deferred *deferred, struct process *process, struct moment *moment,
		    const struct snapshot_record *record, const struct raw_stack *stack)
{
	const struct count_key *key = &record->process.key;
	bool keeps_own_time = key->generation == moment->time;
	struct code_location wanted;

	if (process->ended || keeps_own_time || !is_worth_publishing(process) ||
	    !publisher_has_tables(deferred->publisher))
		return;
	array_for_each(frame, &stack->user)
		upload_page(deferred, frame->binary, frame->offset);
	/* It may lie beyond the part of the stack that was copied. */
	if (record->wanted && locate(moment, record->wanted, &wanted))
		upload_page(deferred, wanted.binary, wanted.offset);
	publish_address_rules(deferred, process->pid);
	if (!publisher_has_process(deferred->publisher, key, process->space.mapped_at))
		publish_mappings(deferred, moment, key);
}

/* One walk of a snapshot, with the tables that there are now. */
struct attempt {
	struct deferred *deferred;
	const struct snapshot_record *record;
	struct moment moment;
	enum unwind_outcome outcome;
	struct unwind_miss miss;
	bool lacks_mappings;
	size_t count;
	uint64_t words[2 * MAX_USER_FRAMES];
};

static void replay(void *context)
{
	struct attempt *attempt = context;
	const struct snapshot_record *record = attempt->record;
	struct deferred *deferred = attempt->deferred;
	const struct process_memory memory = process_memory_live(attempt->moment.process->pid);
	const struct code_locator code = { locate, &attempt->moment, step, &memory,
					   deferred->examiner };
	struct stack_snapshot snapshot = stack_snapshot_of(record);
	uint64_t missed = 0, words[ARRAY_SIZE(attempt->words)];
	size_t count;

	snapshot.missed = &missed;
	attempt->outcome = unwind_replay(deferred->tables, &code, &snapshot, words,
					 deferred->config->max_depth, &count);
	/* A blocked read ends this function, so the attempt gets only IDs that were judged. */
	reuse_watch_judge(&attempt->moment.owner.reuse, &memory, &snapshot, words, count);
	memcpy(attempt->words, words, count * sizeof(*words));
	attempt->count = count;
	if (attempt->outcome == UNWIND_SNAPSHOT_END)
		publisher_set_stack_link(deferred->publisher, (pid_t)record->process.tid,
					 stack_snapshot_find_link(&snapshot, missed));
}

static struct code_owners *owners_of(const struct deferred *deferred)
{
	return runtime_finder_owners(deferred->tracker->runtimes);
}

/* The finder is asked first: once it has caught up, any claim that it found is there. */
static void find_owner(const struct deferred *deferred, struct moment *moment)
{
	const struct process *process = moment->process;
	bool is_behind = runtime_finder_is_behind(deferred->tracker->runtimes, process->id);

	moment->claims_seen = publisher_claims(deferred->publisher, process->pid);
	code_owners_find(owners_of(deferred), process->id, &moment->owner);
	moment->is_undecided = is_behind && !code_claims_any(&moment->owner.claims);
}

static void make_attempt(struct attempt *attempt, struct deferred *deferred,
			 const struct process *process, const struct snapshot_record *record)
{
	struct moment *moment = &attempt->moment;

	attempt->deferred = deferred;
	attempt->record = record;
	attempt->outcome = UNWIND_UNKNOWN_CODE;
	attempt->lacks_mappings = process && process_is_pending(process);
	attempt->count = 1;
	attempt->words[0] = record->registers.pc;
	*moment = (struct moment){ .process = process, .time = record->process.time };
	if (process)
		find_owner(deferred, moment);
	/* Generated code's frames take reads of the process's memory, which may keep it waiting. */
	if (process && !process->has_anonymous_code && !code_claims_any(&moment->owner.claims))
		replay(attempt);
	else if (process && !memory_watch_try(deferred->readers, process->pid, replay, attempt))
		attempt->outcome = UNWIND_UNREADABLE;
	if (process && moment->owner.reuse.needed)
		code_owners_note_reuse(owners_of(deferred), process->id, &moment->owner.reuse);
	attempt->miss = unwind_tables_take_miss(deferred->tables);
}

/* A worker that was just forked can be in generated code at its very first sample. */
static bool awaits_finder(const struct deferred *deferred, const struct moment *moment)
{
	if (!moment->is_undecided || !moment->process->has_anonymous_code)
		return false;
	runtime_finder_await(deferred->tracker->runtimes);
	return true;
}

static bool is_worth_waiting(const struct deferred *deferred, const struct attempt *attempt)
{
	if (attempt->miss.binary)
		return unwind_tables_is_coming(deferred->tables, attempt->miss);
	return attempt->lacks_mappings || awaits_finder(deferred, &attempt->moment);
}

static void accept_attempt(struct attempt *attempt, struct process *process,
			   struct raw_stack *stack)
{
	struct deferred *deferred = attempt->deferred;

	stack->outcome = attempt->miss.binary ? UNWIND_TABLES_LATE : attempt->outcome;
	tracker_resolve(
		deferred->tracker, process,
		(struct walked_stack){ attempt->words, attempt->count, attempt->moment.time },
		stack);
	if (process && process->handle && code_claims_any(&attempt->moment.owner.claims))
		process->handle->walker = attempt->moment.owner.host.process.runtime;
	if (process && !attempt->lacks_mappings)
		publish(deferred, process, &attempt->moment, attempt->record, stack);
	raw_stack_fit(stack);
	deferred->ticket_bytes += raw_stack_bytes(stack);
}

/*
 * A runtime's frame gets its ID from the process's memory, where other code may lie by the next
 * attempt. So each keeps the ID that it got first.
 */
static void keep_first_ids(struct attempt *attempt, walked_words *walked)
{
	bool has_ids = false;

	for (size_t i = 0; i < MIN(walked->len, attempt->count); i++) {
		uint64_t first = walked->items[i], *word = &attempt->words[i];

		if (tagged_runtime(first) && tagged_runtime(*word) &&
		    !((first | *word) & TAGGED_HAS_SECOND))
			*word = first;
		else if (*word != first)
			break;
	}
	for (size_t i = 0; i < attempt->count; i++)
		has_ids |= tagged_runtime(attempt->words[i]) != RUNTIME_NONE;
	walked->len = 0;
	for (size_t i = 0; has_ids && i < attempt->count; i++)
		array_push(walked, attempt->words[i]);
}

void deferred_add_piece(struct deferred *deferred, const struct piece_record *record)
{
	piece_store_add(&deferred->pieces, record);
}

void deferred_unwind(struct deferred *deferred, const struct snapshot_record *sent)
{
	CPU_WORK_SCOPE(WORK_SAMPLES);
	const struct snapshot_record *record = piece_store_join(&deferred->pieces, sent);
	const struct count_key *key = &record->process.key;
	struct process *process = tracker_meet(deferred->tracker, &record->process);
	uint64_t time = record->process.time;
	struct waiting_snapshot *waiting = NULL;
	struct attempt attempt;
	struct raw_stack *stack;
	struct ticket *ticket;

	if (deferred->ticket_bytes > MAX_TICKET_BYTES)
		return;
	stack = raw_stack_create(UNWIND_UNKNOWN_CODE, (struct time_span){ time, time });
	ticket = table_insert(&deferred->tickets, &key->user.id, NULL);
	raw_stack_unref(ticket->stack);
	ticket->stack = stack;
	ticket->epoch = key->epoch;
	/* A stack asks for its pages one by one, and must not wait out a full ring for each. */
	unwind_tables_settle(deferred->tables);
	make_attempt(&attempt, deferred, process, record);
	if (process && is_worth_waiting(deferred, &attempt))
		waiting =
			waiting_room_add(&deferred->waiting, record, process, stack, attempt.miss);
	if (waiting)
		keep_first_ids(&attempt, &waiting->walked);
	else
		accept_attempt(&attempt, process, stack);
}

static bool retry(void *context, struct waiting_snapshot *snapshot, bool is_last_try,
		  struct unwind_miss *miss)
{
	struct deferred *deferred = context;
	struct moment moment = { .process = snapshot->process };
	struct attempt attempt;

	/* This takes in the process's mappings, if those are what it was waiting for. */
	if (!snapshot->miss.binary)
		tracker_meet(deferred->tracker, &snapshot->record->process);
	/*
	 * Every worker's answer leads here, and a walk would tell nothing new until the finder's.
	 */
	find_owner(deferred, &moment);
	if (!is_last_try && !snapshot->miss.binary && awaits_finder(deferred, &moment))
		return false;
	make_attempt(&attempt, deferred, snapshot->process, snapshot->record);
	keep_first_ids(&attempt, &snapshot->walked);
	*miss = attempt.miss;
	if (!is_last_try && is_worth_waiting(deferred, &attempt))
		return false;
	accept_attempt(&attempt, snapshot->process, snapshot->stack);
	return true;
}

void deferred_resume(struct deferred *deferred)
{
	/* A snapshot is walked again for each page of a table that it lacked. */
	CPU_WORK_SCOPE(WORK_READING);

	unwind_tables_settle(deferred->tables);
	waiting_room_review(&deferred->waiting, deferred->tables, retry, deferred);
	if (!deferred->waiting.snapshots.len)
		unwind_tables_shrink(deferred->tables);
}

uint64_t deferred_deadline(const struct deferred *deferred)
{
	return waiting_room_deadline(&deferred->waiting);
}

void deferred_hurry(struct deferred *deferred, uint64_t time)
{
	deferred->waiting.hurry_at = time;
	deferred_resume(deferred);
}

struct unwind_table_stats deferred_table_stats(const struct deferred *deferred)
{
	return unwind_tables_stats(deferred->tables);
}

struct raw_stack *deferred_claim(const struct deferred *deferred, uint64_t id)
{
	const struct ticket *ticket = table_find(&deferred->tickets, &id);

	return ticket ? raw_stack_ref(ticket->stack) : NULL;
}

void deferred_trim(struct deferred *deferred, uint32_t epoch)
{
	deferred->ticket_bytes = 0;
	for (size_t i = deferred->tickets.len; i--;) {
		struct ticket *ticket = table_at(&deferred->tickets, i);

		if (ticket->epoch == epoch + 1) {
			deferred->ticket_bytes += raw_stack_bytes(ticket->stack);
			continue;
		}
		raw_stack_unref(ticket->stack);
		table_remove(&deferred->tickets, ticket);
	}
	if (unwind_tables_trim(deferred->tables))
		publisher_drop_rules(deferred->publisher);
	/* Or the first replay after any change would lose its names, however long after. */
	code_owners_update_reuse(owners_of(deferred), deferred->readers);
}
