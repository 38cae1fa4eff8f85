#include "import/line_cache.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"

enum {
	MAX_BYTES = 16 << 20,
	FIRST_SLOTS = 1 << 10,
	ALIGNMENT = 8,
	/* Kept free after the last record, where a prefetch may point. */
	MARGIN = 256,
};

struct line_cache line_cache_make(void)
{
	struct line_cache cache = { .slots = xcalloc(FIRST_SLOTS, sizeof(*cache.slots)),
				    .mask = FIRST_SLOTS - 1 };

	writer_reserve(&cache.records, ALIGNMENT + MARGIN);
	cache.records.len = ALIGNMENT;
	return cache;
}

void line_cache_deinit(struct line_cache *cache)
{
	free(cache->slots);
	writer_deinit(&cache->records);
}

static void place(struct line_cache *cache, struct line_slot slot)
{
	uint32_t at = slot.hash;

	while (cache->slots[at & cache->mask].offset)
		at++;
	cache->slots[at & cache->mask] = slot;
}

static void grow(struct line_cache *cache)
{
	AUTO_FREE struct line_slot *old = cache->slots;
	size_t old_count = cache->mask + 1;

	cache->slots = xcalloc(old_count * 2, sizeof(*old));
	cache->mask = old_count * 2 - 1;
	for (size_t i = 0; i < old_count; i++) {
		if (old[i].offset)
			place(cache, old[i]);
	}
}

const void *line_cache_add(struct line_cache *cache, struct span line, const void *value,
			   size_t size)
{
	size_t needed = sizeof(struct line_record) + size + line.size;
	struct line_record *record;

	if (cache->records.len > MAX_BYTES) {
		memset(cache->slots, 0, (cache->mask + 1) * sizeof(*cache->slots));
		cache->records.len = ALIGNMENT;
		cache->count = 0;
	}
	if (cache->count * 2 > cache->mask)
		grow(cache);
	place(cache, (struct line_slot){ line_cache_hash(line), cache->records.len });
	record = (void *)writer_reserve(&cache->records, needed + MARGIN);
	*record = (struct line_record){ line.size, size };
	memcpy(record->bytes, value, size);
	memcpy(record->bytes + size, line.data, line.size);
	cache->records.len += (needed + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	cache->count++;
	return record->bytes;
}
