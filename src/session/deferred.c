#include "session/deferred.h"

#include "unwind/replay.h"

/* Most processes that are sampled once are never sampled again. */
enum {
	SAMPLES_BEFORE_PUBLISHING = 2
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
};

void deferred_init(struct deferred *deferred, struct tracker *tracker, size_t table_bytes)
{
	*deferred = (struct deferred){ tracker, unwind_tables_create(table_bytes),
				       TABLE_OF(struct ticket, id) };
}

void deferred_deinit(struct deferred *deferred)
{
	for (size_t i = 0; i < deferred->tickets.len; i++)
		raw_stack_unref(((struct ticket *)table_at(&deferred->tickets, i))->stack);
	table_deinit(&deferred->tickets);
	unwind_tables_destroy(deferred->tables);
}

static bool locate(void *context, uint64_t address, struct code_location *location)
{
	const struct moment *moment = context;
	const struct mapping *mapping;
	bool changed;

	mapping = process_find_mapping(moment->process, address, moment->time, moment->time,
				       &changed);
	if (!mapping)
		return false;
	location->binary = mapping->file ? mapping->file->binary : NULL;
	location->offset = mapping->file ? address - mapping->start + mapping->offset : address;
	return true;
}

static struct published_file describe(const struct binary *binary)
{
	return (struct published_file){ binary_id(binary), binary_size(binary) };
}

static void upload_page(struct deferred *deferred, struct binary *binary, uint64_t offset)
{
	struct publisher *publisher = deferred->tracker->sampler->publisher;
	uint32_t number = offset >> UNWIND_PAGE_SHIFT;
	const struct unwind_rule *rules;
	struct unwind_page page;
	size_t rule_count;

	if (!binary || offset >= binary_size(binary) ||
	    publisher_has_page(publisher, binary_id(binary), number))
		return;
	page = unwind_tables_page(deferred->tables, binary, number);
	rules = unwind_tables_rules(deferred->tables, &rule_count);
	publisher_add_rules(publisher, rules, rule_count);
	publisher_add_page(publisher, describe(binary), number, page.rows, page.count);
}

static void publish_mappings(struct deferred *deferred, const struct process *process,
			     const struct count_key *key)
{
	AUTO(address_space_deinit) struct address_space space = { 0 };
	AUTO_ARRAY ARRAY(struct published_mapping) list = { 0 };

	process_flatten(process, &space);
	array_for_each(mapping, &space.live) {
		struct published_mapping entry = {
			mapping->start, mapping->end, mapping->offset, { 0 }
		};
		struct published_mapping *last = list.len ? &list.items[list.len - 1] : NULL;

		if (mapping->file)
			entry.file = describe(mapping->file->binary);
		/* A JIT's code comes in thousands of pieces. */
		if (last && !last->file.id && !entry.file.id && last->end == entry.start)
			last->end = entry.end;
		else
			array_push(&list, entry);
	}
	publisher_add_process(deferred->tracker->sampler->publisher, key,
			      deferred->tracker->known_until, process->has_anonymous_code,
			      list.items, list.len);
}

static void publish(struct deferred *deferred, struct process *process,
		    const struct snapshot_record *record, const struct raw_stack *stack)
{
	const struct sampler *sampler = deferred->tracker->sampler;
	const struct count_key *key = &record->process.key;
	struct moment moment = { process, record->process.time };
	bool keeps_own_time = key->generation == moment.time;
	struct code_location wanted;

	if (sampler->plan.config.user_stack != USER_STACK_TABLES || process->ended ||
	    keeps_own_time || ++process->deferred_samples < SAMPLES_BEFORE_PUBLISHING)
		return;
	array_for_each(frame, &stack->user)
		upload_page(deferred, frame->binary, frame->offset);
	/* It may lie beyond the part of the stack that was copied. */
	if (record->wanted && locate(&moment, record->wanted, &wanted))
		upload_page(deferred, wanted.binary, wanted.offset);
	if (!publisher_has_process(sampler->publisher, key))
		publish_mappings(deferred, process, key);
}

void deferred_unwind(struct deferred *deferred, const struct snapshot_record *record)
{
	const struct count_key *key = &record->process.key;
	struct process *process = tracker_meet(deferred->tracker, &record->process);
	struct moment moment = { process, record->process.time };
	const struct code_locator code = { locate, &moment };
	const struct stack_snapshot snapshot = { &record->registers, record->address, record + 1,
						 record->size };
	struct raw_stack *stack = raw_stack_create(UNWIND_UNKNOWN_CODE,
						   (struct time_span){ moment.time, moment.time });
	struct ticket *ticket = table_insert(&deferred->tickets, &key->user.id, NULL);
	uint64_t frames[MAX_USER_FRAMES];
	size_t depth = 1;

	frames[0] = record->registers.pc;
	if (process)
		stack->outcome =
			unwind_replay(deferred->tables, &code, &snapshot, frames,
				      deferred->tracker->sampler->plan.config.max_depth, &depth);
	tracker_resolve(process, frames, depth, moment.time, true, stack);
	raw_stack_unref(ticket->stack);
	ticket->stack = stack;
	ticket->epoch = key->epoch;
	if (process)
		publish(deferred, process, record, stack);
}

struct raw_stack *deferred_claim(const struct deferred *deferred, uint64_t id)
{
	const struct ticket *ticket = table_find(&deferred->tickets, &id);

	return ticket ? raw_stack_ref(ticket->stack) : NULL;
}

void deferred_trim(struct deferred *deferred, uint32_t epoch)
{
	for (size_t i = deferred->tickets.len; i--;) {
		struct ticket *ticket = table_at(&deferred->tickets, i);

		if (ticket->epoch == epoch + 1)
			continue;
		raw_stack_unref(ticket->stack);
		table_remove(&deferred->tickets, ticket);
	}
	unwind_tables_trim(deferred->tables);
}
