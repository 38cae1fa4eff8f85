/*
 * Writes a file of the agent's whole or not at all. Unlike base/atomic_file.h it follows no
 * symlink and changes no owner, so it needs no capability, and its temporary name is fixed, so
 * that what a killed agent leaves is taken up by the next.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct whole_file {
	int folder;
	const char *partial; /* no other thread may be writing this name */
	const char *name;
	mode_t mode;
	bool durable; /* on the disk before it has its name */
};

/* Returns 0, or -1 with errno set. */
int whole_file_write(const struct whole_file *file, const void *data, size_t size);
