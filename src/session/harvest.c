#include "session/harvest.h"

void harvest_init(struct harvest *harvest, struct tracker *tracker, struct deferred *deferred)
{
	*harvest = (struct harvest){ .tracker = tracker, .deferred = deferred };
	ledger_init(&harvest->ledger);
}

void harvest_deinit(struct harvest *harvest)
{
	ledger_deinit(&harvest->ledger);
	array_deinit(&harvest->addresses);
}

/* Adds to `addresses`. */
static bool read_addresses(const struct harvest *harvest, const struct stack_id *id,
			   address_list *addresses)
{
	if (id->store == STACK_NONE)
		return true;
	if (!drain_stack(harvest->tracker->sampler->drain, id, addresses))
		return false;
	/* A return address can be the first of the next function, or of the next line. */
	for (size_t i = 1; id->store != STACK_CHUNKS && i < addresses->len; i++)
		addresses->items[i]--;
	return true;
}

static struct raw_stack *read_user_stack(struct harvest *harvest, const struct count_key *key,
					 struct time_span when)
{
	uint32_t max_depth = harvest->tracker->sampler->plan.config.max_depth;
	/* Tables may have been out of date for any change since they were published. */
	uint64_t since = key->by_tables ? MIN(key->generation, when.first) : when.first;
	address_list *addresses = &harvest->addresses;
	struct raw_stack *stack;

	if (key->user.store == STACK_DEFERRED)
		return deferred_claim(harvest->deferred, key->user.id);
	addresses->len = 0;
	if (key->leaf)
		array_push(addresses, key->leaf);
	if (!read_addresses(harvest, &key->user, addresses))
		return NULL;
	stack = raw_stack_create(addresses->len > max_depth ? UNWIND_MAX_DEPTH : key->outcome,
				 when);
	if (addresses->len)
		tracker_resolve(tracker_find(harvest->tracker, key, 0, when.last), addresses->items,
				MIN(addresses->len, max_depth), since, key->by_tables, stack);
	return stack;
}

/* For a key that was captured in the epoch just drained. NULL if a part is missing. */
static struct raw_stack *read_stack(struct harvest *harvest, const struct count_key *key,
				    const struct sample_count *count)
{
	struct raw_stack *stack =
		read_user_stack(harvest, key, (struct time_span){ count->first, count->last });

	if (stack && read_addresses(harvest, &key->kernel, &stack->kernel) &&
	    read_addresses(harvest, &key->python, &stack->python))
		return stack;
	raw_stack_unref(stack);
	return NULL;
}

static struct raw_cgroup label_cgroup(const struct harvest *harvest, struct raw_batch *batch,
				      const struct count_key *key)
{
	struct cgroup_labels labels = cgroup_names_lookup(harvest->tracker->cgroups, key->cgroup_v2,
							  key->cgroup_v1, (pid_t)key->pid);
	struct raw_cgroup cgroup = { .path = intern_string(&batch->strings, labels.path) };

	cgroup.container = intern_string(&batch->strings, labels.container);
	cgroup.pod = intern_string(&batch->strings, labels.pod);
	cgroup.pod_namespace = intern_string(&batch->strings, labels.pod_namespace);
	cgroup.unit = intern_string(&batch->strings, labels.unit);
	return cgroup;
}

/* Takes `stack`. Without one, a sample gets what the ledger remembers for its key. */
static void add_sample(struct harvest *harvest, struct raw_batch *batch,
		       const struct count_key *key, struct sample_count count,
		       struct raw_stack *stack)
{
	struct raw_sample sample = { .key = *key, .count = count, .stack = stack };
	bool stackless = !key->kernel.store && !key->leaf && !key->user.store && !key->python.store;

	if (!count.count && !count.weight) {
		raw_stack_unref(stack);
		return;
	}
	if (key->kind == COUNT_SAMPLES && !stack)
		sample.stack = stackless ? raw_stack_create(key->outcome, (struct time_span){ 0 })
					 : ledger_recall(&harvest->ledger, key);
	if (key->kind == COUNT_SAMPLES && !sample.stack)
		sample.key.kind = COUNT_LOST_STACK;
	if (harvest->tracker->cgroups)
		sample.cgroup = label_cgroup(harvest, batch, key);
	array_push(&batch->samples, sample);
}

static void add_event_counts(struct harvest *harvest, struct raw_batch *batch,
			     const struct drained *drained)
{
	for (size_t i = 0; i < drained->keys.len; i++) {
		const struct count_key *key = &drained->keys.items[i];
		const struct sample_count *count = &drained->counts.items[i];

		add_sample(harvest, batch, key, *count,
			   key->kind == COUNT_SAMPLES ? read_stack(harvest, key, count) : NULL);
	}
}

static void add_ended_waits(struct harvest *harvest, struct raw_batch *batch,
			    const struct drained *drained)
{
	/* Stacks first: one key has the capture's time, and its twin in another phase has none. */
	for (size_t i = 0; i < drained->keys.len; i++) {
		const struct count_key *key = &drained->keys.items[i];
		const struct sample_count *count = &drained->counts.items[i];
		struct raw_stack *stack = key->kind == COUNT_SAMPLES && count->first
						  ? read_stack(harvest, key, count)
						  : NULL;

		if (stack)
			ledger_remember(&harvest->ledger, key, stack);
		raw_stack_unref(stack);
	}
	for (size_t i = 0; i < drained->keys.len; i++) {
		struct sample_count count = drained->counts.items[i];

		count.weight =
			ledger_settle(&harvest->ledger, &drained->keys.items[i], count.weight);
		add_sample(harvest, batch, &drained->keys.items[i], count, NULL);
	}
}

static void add_unsampled_time(struct harvest *harvest, struct raw_batch *batch,
			       const struct wait *wait, uint64_t time)
{
	struct sample_count count = { .weight = wait->unsampled_ns };
	struct count_key key = wait->key;

	if (wait->phase == PHASE_RUNNING && wait->since < time)
		count.weight += time - wait->since;
	key.kind = COUNT_UNSAMPLED;
	key.phase = PHASE_RUNNING;
	add_sample(harvest, batch, &key, count, NULL);
}

static void add_waits_in_progress(struct harvest *harvest, struct raw_batch *batch,
				  const struct drained *drained, bool last)
{
	const struct sampler_config *config = &harvest->tracker->sampler->plan.config;

	for (size_t i = 0; i < drained->waits.len; i++) {
		const struct wait *wait = &drained->waits.items[i];
		struct sample_count count = { .count = last };
		struct count_key key = wait->key;

		if (last && (config->phases & 1 << PHASE_RUNNING))
			add_unsampled_time(harvest, batch, wait, drained->time);
		if (!wait->counted || wait->key.epoch == drained->epoch + 1 ||
		    wait->since + config->min_block_ns >= drained->time)
			continue;
		key.phase = wait->phase;
		count.weight = ledger_advance(&harvest->ledger, drained->wait_ids.items[i], wait,
					      drained->time);
		batch->tally.taken += count.count;
		add_sample(harvest, batch, &key, count, NULL);
	}
}

struct raw_batch *harvest_batch(struct harvest *harvest, const struct drained *drained, bool last)
{
	struct raw_batch *batch = xcalloc(1, sizeof(*batch));
	struct tracker *tracker = harvest->tracker;

	batch->end = drained->time;
	batch->tally = drained->tally;
	if (plan_follows_waits(&tracker->sampler->plan)) {
		ledger_review(&harvest->ledger, drained);
		add_ended_waits(harvest, batch, drained);
		add_waits_in_progress(harvest, batch, drained, last);
		ledger_trim(&harvest->ledger, drained);
	} else {
		add_event_counts(harvest, batch, drained);
	}
	array_for_each(event, &tracker->kernel_symbols)
		array_push(&batch->kernel_symbols, *event);
	tracker->kernel_symbols.len = 0;
	return batch;
}
