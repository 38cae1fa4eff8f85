#include "process/memory_blocks.h"

#include <string.h>

void memory_blocks_clear(struct memory_blocks *blocks)
{
	memset(blocks->addresses, 0, sizeof(blocks->addresses));
}

bool memory_blocks_read(struct memory_blocks *blocks, const struct process_memory *memory,
			uint64_t address, void *to, size_t size)
{
	const size_t offset = address % MEMORY_BLOCK_SIZE;
	const size_t slot = address / MEMORY_BLOCK_SIZE % MEMORY_BLOCKS;

	if (size > MEMORY_BLOCK_SIZE - offset || address < MEMORY_BLOCK_SIZE)
		return process_memory_read(memory, address, to, size);
	if (blocks->addresses[slot] != address - offset) {
		blocks->addresses[slot] = 0;
		if (!process_memory_read(memory, address - offset, blocks->bytes[slot],
					 MEMORY_BLOCK_SIZE))
			return false;
		blocks->addresses[slot] = address - offset;
	}
	memcpy(to, blocks->bytes[slot] + offset, size);
	return true;
}
