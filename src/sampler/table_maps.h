/*
 * The maps that only the walk by tables uses. They are the largest of a CPU profile's, so where the
 * walk is loaded late they are made late too. Any thread may make these calls.
 */
#pragma once

#include <stdbool.h>

struct bpf_map;
struct table_maps;

bool table_maps_include(const struct bpf_map *map);

struct table_maps *table_maps_create(void);
void table_maps_destroy(struct table_maps *maps);

/*
 * Borrowed: the descriptor of any map of the loaded object. One that was put off is made first.
 * Returns -1, with errno set, if it cannot be.
 */
int table_maps_fd(struct table_maps *maps, const struct bpf_map *map);
