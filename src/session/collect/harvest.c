#include "session/collect/harvest.h"

#include "base/cpu_account.h"

void harvest_init(struct harvest *harvest, struct tracker *tracker, struct deferred *deferred,
		  struct drain *drain)
{
	*harvest = (struct harvest){ .tracker = tracker, .deferred = deferred, .drain = drain };
	ledger_init(&harvest->ledger);
	joins_init(&harvest->joins);
}

void harvest_deinit(struct harvest *harvest)
{
	joins_deinit(&harvest->joins);
	ledger_deinit(&harvest->ledger);
	array_deinit(&harvest->addresses);
}

/* Adds to `addresses`. */
static bool read_addresses(const struct harvest *harvest, const struct stack_id *id,
			   address_list *addresses)
{
	if (id->store == STACK_NONE)
		return true;
	if (!drain_stack(harvest->drain, id, addresses))
		return false;
	/* A return address can be the first of the next function, or of the next line. */
	for (size_t i = 1; id->store != STACK_CHUNKS && i < addresses->len; i++)
		addresses->items[i]--;
	return true;
}

static struct raw_stack *read_user_stack(struct harvest *harvest, const struct count_key *key,
					 struct time_span when)
{
	address_list *addresses = &harvest->addresses;
	struct raw_stack *stack;

	if (key->user.store == STACK_DEFERRED)
		return deferred_claim(harvest->deferred, key->user.id);
	addresses->len = 0;
	if (key->leaf)
		array_push(addresses, key->leaf);
	if (!read_addresses(harvest, &key->user, addresses))
		return NULL;
	stack = raw_stack_create(key->outcome, when);
	if (addresses->len)
		tracker_resolve(harvest->tracker, tracker_find(harvest->tracker, key, 0, when.last),
				(struct walked_stack){ addresses->items, addresses->len,
						       key->by_tables ? key->generation : 0 },
				stack);
	return stack;
}

/* For a key that was captured in the epoch just drained. NULL if a part is missing. */
static struct raw_stack *read_stack(struct harvest *harvest, const struct count_key *key,
				    const struct sample_count *count)
{
	struct raw_stack *stack =
		read_user_stack(harvest, key, (struct time_span){ count->first, count->last });

	if (stack && read_addresses(harvest, &key->kernel, &stack->kernel) &&
	    read_addresses(harvest, &key->side, &stack->side)) {
		stack->side_runtime = key->side_runtime;
		raw_stack_fit(stack);
		return stack;
	}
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
	bool stackless = !key->kernel.store && !key->leaf && !key->user.store && !key->side.store;

	if (!count.count && !count.weight) {
		raw_stack_unref(stack);
		return;
	}
	if (harvest->tracker->plan->joins)
		sample.ending = joins_split(&harvest->joins, batch, &sample.key);
	if (key->kind == COUNT_SAMPLES && !stack)
		sample.stack = stackless ? raw_stack_create(key->outcome, (struct time_span){ 0 })
					 : ledger_recall(&harvest->ledger, &sample.key);
	/* Another key counts the same time, and can stand for it under [lost]. */
	if (key->join == JOIN_IF_PARKED && !sample.stack)
		return;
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

		if (key->join == JOIN_WAKER) {
			joins_add_waker(&harvest->joins, key, count->weight, stack);
			continue;
		}
		if (stack && harvest->tracker->plan->mode == SAMPLING_LOCKS)
			joins_place_lock(harvest->tracker, key, stack);
		if (stack)
			ledger_remember(&harvest->ledger, key, stack);
		raw_stack_unref(stack);
	}
	for (size_t i = 0; i < drained->keys.len; i++) {
		struct sample_count count = drained->counts.items[i];

		if (drained->keys.items[i].join == JOIN_WAKER)
			continue;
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
	const struct sampler_config *config = &harvest->tracker->plan->config;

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

/* Who will end a wait is not known before it ends, so these get no advances, and come last. */
static void add_unwoken_waits(struct harvest *harvest, struct raw_batch *batch,
			      const struct drained *drained)
{
	const struct sampler_plan *plan = harvest->tracker->plan;

	array_for_each(wait, &drained->waits) {
		bool is_asleep = wait->since && wait->since < drained->time;
		struct sample_count count = { .count = 1,
					      .weight =
						      is_asleep ? drained->time - wait->since : 0 };
		struct count_key key = wait->key;

		key.phase = wait->phase;
		key.join = JOIN_NOT_WOKEN;
		if (plan->mode == SAMPLING_LOCKS) {
			count.weight += wait->owed_ns;
			count.last = wait->counted_ns + count.weight;
			key.join = is_asleep ? JOIN_NOT_WOKEN : wait->ending;
		}
		if (!wait->counted || count.weight <= plan->config.min_block_ns)
			continue;
		batch->tally.taken++;
		add_sample(harvest, batch, &key, count, NULL);
	}
}

struct raw_batch *harvest_batch(struct harvest *harvest, const struct drained *drained, bool last)
{
	CPU_WORK_SCOPE(WORK_SAMPLES);
	struct raw_batch *batch = tracker_take_batch(harvest->tracker);

	batch->end = drained->time;
	batch->tally = drained->tally;
	if (plan_follows_waits(harvest->tracker->plan)) {
		ledger_review(&harvest->ledger, drained);
		add_ended_waits(harvest, batch, drained);
		if (!harvest->tracker->plan->joins)
			add_waits_in_progress(harvest, batch, drained, last);
		else if (last)
			add_unwoken_waits(harvest, batch, drained);
		joins_trim(&harvest->joins, drained->epoch);
		ledger_trim(&harvest->ledger, drained);
		ledger_list_stacks(&harvest->ledger, &batch->sleepers);
	} else {
		add_event_counts(harvest, batch, drained);
	}
	return batch;
}
