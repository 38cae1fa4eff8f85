/* The BPF programs' stack walker, compiled for the host and run on a copy of a thread's stack. */
#pragma once

#include "unwind/tables.h"

struct stack_snapshot {
	const struct unwind_registers *registers;
	uint64_t address; /* of the first byte */
	const void *bytes;
	size_t size;
};

struct code_location {
	struct binary *binary; /* borrowed; NULL for code in anonymous memory */
	uint64_t offset;       /* in the file; in anonymous memory, the address */
};

struct code_locator {
	/* Whether `address` was in executable memory when the snapshot was taken, and where. */
	bool (*locate)(void *context, uint64_t address, struct code_location *location);
	void *context;
};

/*
 * Fills `frames`, leaf first, with the addresses to name: the program counter for the leaf and
 * for a signal's trampoline and the frame that it interrupted, and the return address less one for
 * any other caller. Every frame but the leaf is one that `locate` accepted.
 */
enum unwind_outcome unwind_replay(struct unwind_tables *tables, const struct code_locator *code,
				  const struct stack_snapshot *snapshot, uint64_t *frames,
				  size_t max_depth, size_t *depth);
