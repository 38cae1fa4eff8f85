/*
 * Remembers what lines were parsed into. It is emptied when it is full, so its memory does not
 * follow the input.
 *
 * A lookup costs two cache misses, a slot and a record, and little else. A caller with several
 * lines at hand can overlap them: prefetch every slot, then every record, then look them up.
 */
#pragma once

#include "base/hash.h"
#include "base/writer.h"
#include "import/span.h"

struct line_slot {
	uint32_t hash;
	uint32_t offset; /* of the record; 0 for none */
};

struct line_record {
	uint32_t line_size;
	uint32_t value_size;
	char bytes[]; /* the value, 8-byte aligned, and then the line */
};

struct line_cache {
	struct line_slot *slots;
	size_t mask; /* the number of slots, less one */
	struct writer records;
	size_t count;
};

struct line_cache line_cache_make(void);
void line_cache_deinit(struct line_cache *cache);

/* Copies the value, and returns the copy. The line must be new. Values last until the next add. */
const void *line_cache_add(struct line_cache *cache, struct span line, const void *value,
			   size_t size);

static inline uint32_t line_cache_hash(struct span line)
{
	return hash_bytes(line.data, line.size);
}

static inline void line_cache_prefetch_slot(const struct line_cache *cache, uint32_t hash)
{
	__builtin_prefetch(&cache->slots[hash & cache->mask]);
}

static inline void line_cache_prefetch_record(const struct line_cache *cache, uint32_t hash)
{
	const char *record = cache->records.data + cache->slots[hash & cache->mask].offset;

	__builtin_prefetch(record);
	__builtin_prefetch(record + 64);
	__builtin_prefetch(record + 128);
}

/* The value, or NULL. */
static inline const void *line_cache_find(const struct line_cache *cache, struct span line,
					  uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		const struct line_slot *slot = &cache->slots[at & cache->mask];
		const struct line_record *record =
			(const void *)(cache->records.data + slot->offset);

		if (!slot->offset)
			return NULL;
		if (slot->hash == hash &&
		    span_equals(line, (struct span){ record->bytes + record->value_size,
						     record->line_size }))
			return record->bytes;
	}
}
