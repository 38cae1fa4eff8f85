/*
 * A replay walks an old copy of a stack, but takes its frames' IDs from the memory that the process
 * has now. If the runtime has freed code in between, other code may lie in its place. So a runtime
 * can point out counts of its own, one of which rises before it does that.
 */
#pragma once

#include "process/memory.h"

/* All zeros watches nothing. */
struct reuse_watch {
	struct reuse_count {
		uint64_t address; /* of 32 bits; 0 for none */
		uint32_t value;	  /* at first, the highest at which nothing can have been freed */
	} counts[2];
	uint64_t since; /* when one of them was last seen to have risen */
};

static inline bool reuse_watch_is_set(const struct reuse_watch *watch)
{
	return watch->counts[0].address;
}

/* Reads the counts again, which may wait. False if they cannot be read. */
bool reuse_watch_update(struct reuse_watch *watch, const struct process_memory *memory);

/* Call it after a walk of a stack from `time`. It takes the IDs out of `words` if any may be wrong.
 */
void reuse_watch_judge(struct reuse_watch *watch, const struct process_memory *memory,
		       uint64_t time, uint64_t *words, size_t count);
