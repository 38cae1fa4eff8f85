#include "sampler/table_maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"

static const char *const names[] = { "arena", "publications", "rules", "address_rules" };

struct table_maps {
	pthread_mutex_t lock;
	int fds[ARRAY_SIZE(names)];
};

/* In `names`, or their count. */
static size_t index_of(const struct bpf_map *map)
{
	size_t index = 0;

	while (index < ARRAY_SIZE(names) && strcmp(bpf_map__name(map), names[index]) != 0)
		index++;
	return index;
}

bool table_maps_include(const struct bpf_map *map)
{
	return index_of(map) < ARRAY_SIZE(names);
}

struct table_maps *table_maps_create(void)
{
	struct table_maps *maps = xmalloc(sizeof(*maps));

	pthread_mutex_init(&maps->lock, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		maps->fds[i] = -1;
	return maps;
}

void table_maps_destroy(struct table_maps *maps)
{
	for (size_t i = 0; maps && i < ARRAY_SIZE(names); i++)
		cleanup_close(&maps->fds[i]);
	free(maps);
}

int table_maps_fd(struct table_maps *maps, const struct bpf_map *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	const size_t index = index_of(map);
	int fd;

	if (bpf_map__autocreate(map) || index == ARRAY_SIZE(names))
		return bpf_map__fd(map);
	pthread_mutex_lock(&maps->lock);
	if (maps->fds[index] < 0)
		maps->fds[index] = bpf_map_create(bpf_map__type(map), names[index],
						  bpf_map__key_size(map), bpf_map__value_size(map),
						  bpf_map__max_entries(map), &options);
	fd = MAX(maps->fds[index], -1);
	pthread_mutex_unlock(&maps->lock);
	return fd;
}
