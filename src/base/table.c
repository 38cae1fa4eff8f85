#include "base/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

static size_t slot_mask(const struct table *table)
{
	return table->cap * 2 - 1;
}

static size_t home_slot(const struct table *table, const void *key)
{
	return hash_bytes(key, table->key_size) & slot_mask(table);
}

static inline bool same_key(const struct table *table, const void *a, const void *b)
{
	/* The commonest size, as one comparison in place of a call. */
	if (table->key_size == sizeof(uint64_t))
		return memcmp(a, b, sizeof(uint64_t)) == 0;
	return memcmp(a, b, table->key_size) == 0;
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline uint32_t *find_slot(const struct table *table, const void *key)
{
	for (size_t at = home_slot(table, key);; at = (at + 1) & slot_mask(table)) {
		uint32_t *slot = &table->slots[at];

		if (!*slot || same_key(table, table_at(table, *slot - 1), key))
			return slot;
	}
}

static void grow(struct table *table)
{
	if (table->cap >= UINT32_MAX / 2)
		alloc_fail();
	table->cap = table->cap ? table->cap * 2 : 8;
	table->entries = xreallocarray(table->entries, table->cap, table->entry_size);
	free(table->slots);
	table->slots = xcalloc(table->cap * 2, sizeof(*table->slots));
	for (size_t i = 0; i < table->len; i++) {
		size_t at = home_slot(table, table_at(table, i));

		while (table->slots[at])
			at = (at + 1) & slot_mask(table);
		table->slots[at] = i + 1;
	}
}

void table_deinit(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .key_size = table->key_size, .entry_size = table->entry_size };
}

void table_clear(struct table *table)
{
	if (table->len)
		memset(table->slots, 0, table->cap * 2 * sizeof(*table->slots));
	table->len = 0;
}

void *table_find(const struct table *table, const void *key)
{
	uint32_t slot = table->len ? *find_slot(table, key) : 0;

	return slot ? table_at(table, slot - 1) : NULL;
}

void *table_insert(struct table *table, const void *key, bool *created)
{
	uint32_t *slot = table->cap ? find_slot(table, key) : NULL;
	bool absent = !slot || !*slot;
	unsigned char *entry;

	if (created)
		*created = absent;
	if (!absent)
		return table_at(table, *slot - 1);
	if (!slot || table->len == table->cap) {
		grow(table);
		slot = find_slot(table, key);
	}
	entry = table_at(table, table->len);
	memcpy(entry, key, table->key_size);
	if (table->entry_size > table->key_size)
		memset(entry + table->key_size, 0, table->entry_size - table->key_size);
	*slot = ++table->len;
	return entry;
}

/* Empties a slot, and pulls back the entries that had probed past it. */
static void vacate(struct table *table, size_t hole)
{
	size_t mask = slot_mask(table);

	for (size_t at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
		size_t home = home_slot(table, table_at(table, table->slots[at] - 1));

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = 0;
}

void table_remove(struct table *table, void *entry)
{
	void *last = table_at(table, table->len - 1);

	vacate(table, find_slot(table, entry) - table->slots);
	if (entry != last) {
		*find_slot(table, last) = table_index(table, entry) + 1;
		memcpy(entry, last, table->entry_size);
	}
	table->len--;
}
