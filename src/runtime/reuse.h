/*
 * A replay walks an old copy of a stack, but takes its frames' IDs from the memory that the process
 * has now. If the runtime has freed or moved code in between, other code may lie in its place. So a
 * runtime points out counts of its own, one of which rises before any place is reused. The IDs are
 * kept only if the counts have stood still since a reading from before the sample.
 */
#pragma once

#include "base/macros.h"
#include "unwind/snapshot.h"

/* All zeros watches nothing. */
struct reuse_watch {
	struct reuse_count {
		uint64_t address;  /* of 32 bits; 0 for none */
		uint32_t harmless; /* the highest value at which nothing can have been freed */
		uint32_t ignored;  /* bits whose change alone lets no memory be reused */
		uint32_t value;
		uint64_t since; /* when it was first seen to have that value; 0 if it is harmless */
	} counts[32];
	/* If a walk depends on no count, its IDs are kept up to this age of the copy. 0 for any. */
	uint64_t most_age_ns;

	/* A walk changes these two in its own copy of the watch. */
	uint32_t needed;     /* a bit for each count that the walk depends on */
	uint64_t frames_end; /* where on the stack the runtime's outermost frame ends */
};

static inline bool reuse_watch_has_counts(const struct reuse_watch *watch)
{
	for (size_t i = 0; i < ARRAY_SIZE(watch->counts); i++) {
		if (watch->counts[i].address)
			return true;
	}
	return false;
}

/* Makes the walk depend on a count. When `attach` calls it, every walk does. */
struct reuse_count *reuse_watch_need(struct reuse_watch *watch, uint64_t address);

/* Reads all the counts again, which may wait. False if a needed one cannot be read. */
bool reuse_watch_update(struct reuse_watch *watch, const struct process_memory *memory);

/* Call it after a walk of `stack`. It takes the IDs out of `words` if any may be wrong. */
void reuse_watch_judge(struct reuse_watch *watch, const struct process_memory *memory,
		       const struct stack_snapshot *stack, uint64_t *words, size_t count);
