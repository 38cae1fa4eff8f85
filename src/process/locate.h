/* Opening the file that a process has mapped, and no other, whatever its path leads to now. */
#pragma once

#include "process/change.h"

/* Who mapped it, and when. */
struct mapper {
	pid_t tid;
	pid_t relative;	 /* a process that likely has the same root, should `tid` be gone; or 0 */
	uint64_t age_ns; /* of the mapping; 0 if unknown */
};

/* A descriptor, or -1. `path` is the range's, without " (deleted)". */
int locate_mapped_file(const struct code_range *range, const char *path,
		       const struct mapper *mapper);
