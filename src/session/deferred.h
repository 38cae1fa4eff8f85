/*
 * Unwinds the samples that the kernel could not, and gives the kernel the tables that would have
 * let it, for processes that keep being sampled.
 */
#pragma once

#include "session/tracker.h"
#include "unwind/tables.h"

struct deferred {
	struct tracker *tracker;
	struct unwind_tables *tables;
	struct table tickets; /* stacks that wait for their epoch's drain */
};

void deferred_init(struct deferred *deferred, struct tracker *tracker, size_t table_bytes);
void deferred_deinit(struct deferred *deferred);

void deferred_unwind(struct deferred *deferred, const struct snapshot_record *record);
/* The ticket's user stack, with a reference for the caller; or NULL. */
struct raw_stack *deferred_claim(const struct deferred *deferred, uint64_t ticket);
/* Call after the drain of `epoch`. */
void deferred_trim(struct deferred *deferred, uint32_t epoch);
