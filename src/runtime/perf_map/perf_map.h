/* Follows /tmp/perf-PID.map, whose lines read "START SIZE name" in hex. */
#pragma once

#include "base/guarded_file.h"
#include "runtime/perf_map/code_map.h"

/* All zeros is a map of which nothing has been read. */
struct perf_map {
	struct code_map code;
	struct stat seen; /* the file, when it was last read */
	uint64_t offset;
	uint64_t fingerprint; /* of the bytes just before `offset` */
};

/*
 * The process's map, which may be closed. If there is one that cannot be trusted, `refusal` says
 * why.
 */
struct guarded_file perf_map_open(const struct process_handle *process, const char **refusal);
/* Reads what has been added since the last call. */
void perf_map_read(struct perf_map *map, const struct guarded_file *file);
