#include "runtime/name_cache.h"

#include "base/memory_bound.h"

enum {
	MAX_BYTES = 1 << 20,
	ENTRY_BYTES = 128, /* besides its strings, with the spare room in both tables */
};

struct entry {
	struct name_cache_key key;
	uint32_t name, file, start;
};

void name_cache_init(struct name_cache *cache)
{
	*cache = (struct name_cache){ .entries = TABLE_OF(struct entry, key) };
}

void name_cache_deinit(struct name_cache *cache)
{
	memory_release(MEMORY_RUNTIME_NAMES, cache->bytes);
	table_deinit(&cache->entries);
	intern_deinit(&cache->strings);
}

bool name_cache_find(const struct name_cache *cache, struct name_cache_key key,
		     struct cached_name *found)
{
	const struct entry *entry = table_find(&cache->entries, &key);

	if (entry)
		*found = (struct cached_name){ intern_get(&cache->strings, entry->name),
					       intern_get(&cache->strings, entry->file),
					       entry->start };
	return entry;
}

static void count_bytes(struct name_cache *cache)
{
	memory_release(MEMORY_RUNTIME_NAMES, cache->bytes);
	cache->bytes = cache->entries.len * ENTRY_BYTES + cache->strings.bytes;
	memory_hold(MEMORY_RUNTIME_NAMES, cache->bytes);
}

void name_cache_add(struct name_cache *cache, struct name_cache_key key, struct cached_name name)
{
	/* The names of frames come first, as they cannot be read again. */
	const bool is_crowded = memory_holds_over(MEMORY_RUNTIME_NAMES, 25);
	struct entry *entry;

	if (cache->bytes > MAX_BYTES || is_crowded) {
		name_cache_deinit(cache);
		name_cache_init(cache);
	}
	if (is_crowded)
		return;
	entry = table_insert(&cache->entries, &key, NULL);
	entry->name = intern_string(&cache->strings, name.name);
	entry->file = intern_string(&cache->strings, name.file);
	entry->start = name.start;
	count_bytes(cache);
}

void name_cache_confirm(struct name_cache *cache)
{
	cache->confirmed = cache->entries.len;
}

void name_cache_drop_unconfirmed(struct name_cache *cache)
{
	while (cache->entries.len > cache->confirmed)
		table_remove(&cache->entries, table_at(&cache->entries, cache->entries.len - 1));
}
