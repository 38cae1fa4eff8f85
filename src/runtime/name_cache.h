/*
 * Functions' names that have been read from one process before. A name takes several reads of its
 * memory, and each new place in compiled code needs those of all the functions inlined there.
 * Any entry may be dropped to save memory.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"

/* No other function of the process may ever have the same words. */
struct name_cache_key {
	uint64_t words[4];
};

/* The strings last until the next name_cache_add(). */
struct cached_name {
	const char *name, *file;
	uint32_t start; /* where it begins in its source, as the runtime counts that */
};

struct name_cache {
	struct table entries;
	struct intern strings;
	size_t bytes;
	size_t confirmed; /* how many entries there were at the last name_cache_confirm() */
};

void name_cache_init(struct name_cache *cache);
void name_cache_deinit(struct name_cache *cache);

bool name_cache_find(const struct name_cache *cache, struct name_cache_key key,
		     struct cached_name *found);
void name_cache_add(struct name_cache *cache, struct name_cache_key key, struct cached_name name);

/* These two are for a reader that learns only afterwards whether its reads were sound. */
void name_cache_confirm(struct name_cache *cache);
void name_cache_drop_unconfirmed(struct name_cache *cache);
