/* What a cgroup's path alone tells, under the cgroupfs and the systemd driver. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
	CONTAINER_ID_LENGTH = 64,
	CONTAINER_SHORT_ID_LENGTH = 12,
	POD_UID_LENGTH = 36,
};

/* A string is empty where the path does not tell. */
struct cgroup_path_facts {
	/* The outermost container: what lies below it is named by the container itself. */
	char container_id[CONTAINER_ID_LENGTH + 1];
	char pod_uid[POD_UID_LENGTH + 1];
	char unit[NAME_MAX + 1]; /* the innermost service or scope that is not inside a container */
	bool in_user_slice;
	uid_t user;
	/* The lengths of the paths of the container's and the pod's own cgroups. */
	size_t container_length;
	size_t pod_length;
};

void cgroup_path_parse(const char *path, struct cgroup_path_facts *facts);
/* Whether it is 64 lower-case hex digits, as every container engine's IDs are. */
bool container_id_is_full(const char *text);
