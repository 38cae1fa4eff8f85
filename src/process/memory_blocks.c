#include "process/memory_blocks.h"

#include <string.h>

void memory_blocks_clear(struct memory_blocks *blocks)
{
	blocks->reads = 0;
	memset(blocks->addresses, 0, sizeof(blocks->addresses));
}

/* NULL if it cannot be read. */
static const uint8_t *block_at(struct memory_blocks *blocks, const struct process_memory *memory,
			       uint64_t address)
{
	size_t slot;

	for (slot = 0; slot < MEMORY_BLOCKS; slot++) {
		if (blocks->addresses[slot] == address)
			return blocks->bytes[slot];
	}
	slot = blocks->reads++ % MEMORY_BLOCKS;
	blocks->addresses[slot] = 0;
	if (!process_memory_read(memory, address, blocks->bytes[slot], MEMORY_BLOCK_SIZE))
		return NULL;
	blocks->addresses[slot] = address;
	return blocks->bytes[slot];
}

bool memory_blocks_read(struct memory_blocks *blocks, const struct process_memory *memory,
			uint64_t address, void *to, size_t size)
{
	const size_t offset = address % MEMORY_BLOCK_SIZE;
	const uint8_t *block;

	if (size > MEMORY_BLOCK_SIZE - offset || address < MEMORY_BLOCK_SIZE)
		return process_memory_read(memory, address, to, size);
	block = block_at(blocks, memory, address - offset);
	if (block)
		memcpy(to, block + offset, size);
	return block;
}
