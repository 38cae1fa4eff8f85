/*
 * A hash table of fixed-size entries. An entry is a struct whose first `key_size` bytes are its
 * key; they are compared as bytes, so a key must have no padding.
 *
 * Entries lie side by side in insertion order, so an index is a stable ID until something is
 * removed. Pointers to entries last until the next insertion or removal.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	size_t key_size;
	size_t entry_size;
	size_t len;
	size_t cap;
	unsigned char *entries;
	uint32_t *slots; /* index + 1, or 0; twice `cap` of them */
};

/* An empty table of `type`, keyed by its first member `key`. */
#define TABLE_OF(type, key)                                                \
	((struct table){ .key_size = sizeof(__typeof__(((type *)0)->key)), \
			 .entry_size = sizeof(type) })

/* An empty table whose entries are all key: a set, or a way to give things IDs. */
#define TABLE_OF_KEYS(type) ((struct table){ .key_size = sizeof(type), .entry_size = sizeof(type) })

void table_deinit(struct table *table);
/* Removes every entry and keeps the memory. */
void table_clear(struct table *table);

void *table_find(const struct table *table, const void *key);
/* Finds the entry, or adds one that is zero after its key. `created` may be NULL. */
__attribute__((returns_nonnull)) void *table_insert(struct table *table, const void *key,
						    bool *created);
/* The last entry moves into the hole, so a loop that removes should run backwards. */
void table_remove(struct table *table, void *entry);

static inline void *table_at(const struct table *table, size_t index)
{
	return table->entries + index * table->entry_size;
}

static inline size_t table_index(const struct table *table, const void *entry)
{
	return (size_t)((const unsigned char *)entry - table->entries) / table->entry_size;
}
