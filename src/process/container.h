/* The container that a cgroup belongs to, named from its runtime's state files. */
#pragma once

#include "process/cgroup_path.h"
#include "process/container_files.h"

/* Each string is NULL where it is not known. */
struct container {
	char *id;
	char *name;
	char *pod;
	char *pod_namespace;
	size_t path_length; /* of the container's own cgroup, within the path that was given */
};

/* Fills `container`, and returns whether the cgroup at `path` is a container's or below one. */
bool container_identify(struct container_files *files, const char *path,
			const struct cgroup_path_facts *facts, struct container *container);
void container_deinit(struct container *container);
/* Its name, or else its short ID, to be freed. */
char *container_label(const struct container *container);
