/*
 * Reads a process's memory by the block. A read costs much the same whatever its size, and related
 * objects lie close together.
 */
#pragma once

#include "process/memory.h"

#define MEMORY_BLOCKS 16
#define MEMORY_BLOCK_SIZE 2048

struct memory_blocks {
	size_t reads; /* since the clearing. The blocks take turns to be read into. */
	uint64_t addresses[MEMORY_BLOCKS];
	uint8_t bytes[MEMORY_BLOCKS][MEMORY_BLOCK_SIZE];
};

/* Call it before the first read, and whenever what was read may have become too old. */
void memory_blocks_clear(struct memory_blocks *blocks);
bool memory_blocks_read(struct memory_blocks *blocks, const struct process_memory *memory,
			uint64_t address, void *to, size_t size);
