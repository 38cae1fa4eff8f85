/*
 * Asks the kernel for a process's executable mappings alone, which Linux can answer from 6.11 on.
 * Most lines of /proc/PID/maps are data, and writing out their paths is most of that file's cost.
 */
#pragma once

#include <stdbool.h>

/*
 * Takes an open /proc/PID/maps, and returns its executable lines, to be freed. NULL if the kernel
 * cannot tell, if there are so many that reading the file is as cheap, or as soon as a mapping's
 * path `needs_neighbours`.
 */
char *maps_query_code(int fd, bool (*needs_neighbours)(const char *path));
