#include "session/collect/ledger.h"

struct remembered {
	struct count_key key;
	struct raw_stack *stack;
	uint32_t needed_in; /* the last epoch at whose end something referred to it */
};

struct advance {
	uint32_t thread;
	uint32_t seen_in;
	struct count_key key;
	uint64_t since;
	uint64_t ns;
};

struct debt {
	struct count_key key;
	uint64_t ns;
	uint32_t made_in;
};

void ledger_init(struct ledger *ledger)
{
	*ledger = (struct ledger){ TABLE_OF(struct remembered, key),
				   TABLE_OF(struct advance, thread), TABLE_OF(struct debt, key) };
}

void ledger_deinit(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->stacks.len; i++)
		raw_stack_unref(((struct remembered *)table_at(&ledger->stacks, i))->stack);
	table_deinit(&ledger->stacks);
	table_deinit(&ledger->advances);
	table_deinit(&ledger->debts);
}

/* A thread keeps its stack as it goes from blocked to runnable. */
static struct count_key stack_key(const struct count_key *key)
{
	struct count_key stackwise = *key;

	stackwise.phase = 0;
	return stackwise;
}

/*
 * A count of JOIN_IF_PARKED does not give the lock's address, so a stack is also kept without it.
 */
static struct count_key unlinked_key(const struct count_key *key)
{
	struct count_key unlinked = stack_key(key);

	if (key->phase == PHASE_BLOCKED)
		key_set_link(&unlinked, 0);
	return unlinked;
}

void ledger_remember(struct ledger *ledger, const struct count_key *key, struct raw_stack *stack)
{
	const struct count_key keys[] = { stack_key(key), unlinked_key(key) };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct remembered *entry = table_insert(&ledger->stacks, &keys[i], NULL);

		if (!entry->stack)
			entry->stack = raw_stack_ref(stack);
		entry->needed_in = key->epoch;
	}
}

struct raw_stack *ledger_recall(const struct ledger *ledger, const struct count_key *key)
{
	struct count_key stackwise = stack_key(key);
	const struct remembered *entry = table_find(&ledger->stacks, &stackwise);

	return entry ? raw_stack_ref(entry->stack) : NULL;
}

void ledger_review(struct ledger *ledger, const struct drained *drained)
{
	for (size_t i = 0; i < drained->waits.len; i++) {
		struct advance *advance =
			table_find(&ledger->advances, &drained->wait_ids.items[i]);

		if (advance && advance->since == drained->waits.items[i].since)
			advance->seen_in = drained->epoch;
	}
	for (size_t i = ledger->advances.len; i--;) {
		struct advance *advance = table_at(&ledger->advances, i);
		struct debt *debt;

		if (advance->seen_in == drained->epoch)
			continue;
		debt = table_insert(&ledger->debts, &advance->key, NULL);
		debt->ns += advance->ns;
		debt->made_in = drained->epoch;
		table_remove(&ledger->advances, advance);
	}
}

uint64_t ledger_settle(struct ledger *ledger, const struct count_key *key, uint64_t weight)
{
	struct debt *debt = table_find(&ledger->debts, key);
	uint64_t paid = debt ? MIN(debt->ns, weight) : 0;

	if (debt)
		debt->ns -= paid;
	return weight - paid;
}

uint64_t ledger_advance(struct ledger *ledger, uint32_t thread, const struct wait *wait,
			uint64_t time)
{
	struct advance *advance = table_insert(&ledger->advances, &thread, NULL);
	uint64_t before = advance->ns;

	advance->key = wait->key;
	advance->key.phase = wait->phase;
	advance->since = wait->since;
	advance->ns = time - wait->since;
	return advance->ns - before;
}

void ledger_trim(struct ledger *ledger, const struct drained *drained)
{
	/* The threads are read a little after the epoch ends, so everything gets one more. */
	array_for_each(wait, &drained->waits) {
		const struct count_key keys[] = { stack_key(&wait->key), unlinked_key(&wait->key) };

		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			struct remembered *entry = table_find(&ledger->stacks, &keys[i]);

			if (entry)
				entry->needed_in = drained->epoch + 1;
		}
	}
	for (size_t i = ledger->stacks.len; i--;) {
		struct remembered *entry = table_at(&ledger->stacks, i);

		if ((int32_t)(drained->epoch - entry->needed_in) <= 0)
			continue;
		raw_stack_unref(entry->stack);
		table_remove(&ledger->stacks, entry);
	}
	for (size_t i = ledger->debts.len; i--;) {
		struct debt *debt = table_at(&ledger->debts, i);

		if (!debt->ns || debt->made_in != drained->epoch)
			table_remove(&ledger->debts, debt);
	}
}

void ledger_list_stacks(const struct ledger *ledger, raw_stack_list *list)
{
	for (size_t i = 0; i < ledger->stacks.len; i++) {
		const struct remembered *entry = table_at(&ledger->stacks, i);

		if (!entry->stack->is_waiting)
			array_push(list, raw_stack_ref(entry->stack));
	}
}
