/* What was copied of a thread when it was sampled: its registers, and pieces of its memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "process/memory.h"
#include "sample.h"

struct stack_snapshot {
	const struct unwind_registers *registers;
	uint64_t time; /* of the sample, on the monotonic clock */
	pid_t tid;
	uint64_t switches; /* how often the thread had left a CPU by then */
	/* The stack that the thread was on, from its stack pointer up. */
	uint64_t address;
	const void *bytes;
	size_t size;
	/* More of that stack, and of those that it may lead to. */
	const void *pieces; /* struct piece_records in a row */
	size_t piece_bytes;
	uint64_t *missed; /* if not NULL, gets the address of each read that fails */
};

/* It borrows the record. */
struct stack_snapshot stack_snapshot_of(const struct snapshot_record *record);
/* False unless all the bytes were copied.  */
bool stack_snapshot_read(const struct stack_snapshot *snapshot, uint64_t address, void *to,
			 size_t size);
/*
 * For a walk that left the copy at `missed`: the address of a word on the first stack that points
 * there, and so tells where the thread came from. 0 if there is none.
 */
uint64_t stack_snapshot_find_link(const struct stack_snapshot *snapshot, uint64_t missed);
