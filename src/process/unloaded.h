/*
 * The kernel does not report munmap, so we would hold an unloaded library for as long as its
 * process lives, and with it a deleted file's space or a busy mount. Every few seconds, a worker
 * therefore checks that each such file is still mapped by somebody.
 */
#pragma once

#include "process/table.h"

struct unloaded_job;

/* All zeros is a check that has not begun. */
struct unloaded_check {
	struct unloaded_job *job;
	uint64_t next_at;
};

/*
 * Acts on the last check, and begins the next. No sample from before `time` may be left to resolve.
 */
void unloaded_check_step(struct unloaded_check *check, struct process_table *table, uint64_t time);
void unloaded_check_deinit(struct unloaded_check *check);
