/*
 * Waits that outlast a drain.
 *
 * The kernel counts a wait when it ends, under a key whose stacks were drained long before, so
 * those are remembered here. And a wait that has not ended must show all the same, or a deadlock
 * would be invisible: each drain advances it the time so far, and that is taken off the kernel's
 * figure when it comes.
 */
#pragma once

#include "session/raw.h"

struct ledger {
	struct table stacks;   /* by key */
	struct table advances; /* by thread */
	struct table debts;    /* by key: advances on waits that have ended */
};

void ledger_init(struct ledger *ledger);
void ledger_deinit(struct ledger *ledger);

void ledger_remember(struct ledger *ledger, const struct count_key *key, struct raw_stack *stack);
/* With a reference for the caller; or NULL. */
struct raw_stack *ledger_recall(const struct ledger *ledger, const struct count_key *key);

/* At each drain, in this order. */

/* Notes which of the waits that had advances have ended. */
void ledger_review(struct ledger *ledger, const struct drained *drained);
/* What is left of a weight that the kernel counted. */
uint64_t ledger_settle(struct ledger *ledger, const struct count_key *key, uint64_t weight);
/* The time up to `time` that a wait in progress has not been given yet. */
uint64_t ledger_advance(struct ledger *ledger, uint32_t thread, const struct wait *wait,
			uint64_t time);
void ledger_trim(struct ledger *ledger, const struct drained *drained);
/* Adds a reference to each stack that it still remembers, unless that is yet to be walked. */
void ledger_list_stacks(const struct ledger *ledger, raw_stack_list *list);
