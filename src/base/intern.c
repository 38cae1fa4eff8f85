#include "base/intern.h"

#include <string.h>

#include "base/hash.h"

enum {
	FIRST_BLOCK = 1 << 10,
	LARGEST_BLOCK = 1 << 18
};

void intern_deinit(struct intern *pool)
{
	array_for_each(block, &pool->blocks)
		free(*block);
	array_deinit(&pool->blocks);
	array_deinit(&pool->entries);
	free(pool->slots);
	*pool = (struct intern){ 0 };
}

static inline uint32_t *find_slot(const struct intern *pool, const void *data, size_t size,
				  uint32_t hash)
{
	size_t mask = pool->slot_count - 1;

	for (size_t at = hash & mask;; at = (at + 1) & mask) {
		uint32_t *slot = &pool->slots[at];
		const struct intern_entry *entry;

		if (!*slot)
			return slot;
		entry = &pool->entries.items[*slot - 1];
		if (entry->hash == hash && entry->size == size && !memcmp(entry->data, data, size))
			return slot;
	}
}

static void grow(struct intern *pool)
{
	pool->slot_count = pool->slot_count ? pool->slot_count * 2 : 32;
	free(pool->slots);
	pool->slots = xcalloc(pool->slot_count, sizeof(*pool->slots));
	for (size_t i = 0; i < pool->entries.len; i++) {
		size_t at = pool->entries.items[i].hash & (pool->slot_count - 1);

		while (pool->slots[at])
			at = (at + 1) & (pool->slot_count - 1);
		pool->slots[at] = i + 1;
	}
}

static const char *store(struct intern *pool, const void *data, size_t size)
{
	size_t needed = (size + 4) & ~(size_t)3;
	char *copy;

	if (needed > pool->spare_size) {
		pool->spare_size = MAX(needed, CLAMP(pool->bytes, FIRST_BLOCK, LARGEST_BLOCK));
		pool->spare = xmalloc(pool->spare_size);
		pool->bytes += pool->spare_size;
		array_push(&pool->blocks, pool->spare);
	}
	copy = memcpy(pool->spare, data, size);
	copy[size] = '\0';
	pool->spare += needed;
	pool->spare_size -= needed;
	return copy;
}

uint32_t intern_bytes(struct intern *pool, const void *data, size_t size)
{
	uint32_t hash, *slot;

	if (!size)
		return 0;
	if (size >= UINT32_MAX || pool->entries.len >= UINT32_MAX / 2)
		alloc_fail();
	if (pool->entries.len * 2 >= pool->slot_count)
		grow(pool);
	hash = hash_bytes(data, size);
	slot = find_slot(pool, data, size, hash);
	if (!*slot) {
		struct intern_entry entry = { store(pool, data, size), size, hash };

		array_push(&pool->entries, entry);
		*slot = pool->entries.len;
	}
	return *slot;
}

uint32_t intern_string(struct intern *pool, const char *text)
{
	return text ? intern_bytes(pool, text, strlen(text)) : 0;
}

bool intern_find(const struct intern *pool, const void *data, size_t size, uint32_t *id)
{
	*id = size && pool->slot_count ? *find_slot(pool, data, size, hash_bytes(data, size)) : 0;
	return *id || !size;
}
