/*
 * Stores each distinct byte string once, under a dense ID. All zeros is an empty pool, and ID 0
 * is always the empty string. Stored bytes never move, are 4-byte aligned and end with a NUL.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct intern_entry {
	const char *data;
	uint32_t size;
	uint32_t hash;
};

struct intern {
	ARRAY(struct intern_entry) entries; /* ID - 1 */
	uint32_t *slots;		    /* IDs, or 0 */
	size_t slot_count;
	ARRAY(char *) blocks;
	char *spare;
	size_t spare_size;
	size_t bytes; /* allocated for strings */
};

void intern_deinit(struct intern *pool);

uint32_t intern_bytes(struct intern *pool, const void *data, size_t size);
/* NULL counts as empty. */
uint32_t intern_string(struct intern *pool, const char *text);
/* Looks up without adding. */
bool intern_find(const struct intern *pool, const void *data, size_t size, uint32_t *id);

static inline const char *intern_get(const struct intern *pool, uint32_t id)
{
	return id ? pool->entries.items[id - 1].data : "";
}

static inline size_t intern_size(const struct intern *pool, uint32_t id)
{
	return id ? pool->entries.items[id - 1].size : 0;
}

/* IDs run from 0 to this, less one. */
static inline size_t intern_count(const struct intern *pool)
{
	return pool->entries.len + 1;
}
