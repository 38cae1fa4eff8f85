/* Finding a cgroup from what the user typed, on v2, hybrid and v1 machines. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct cgroup_ref {
	char *path;	    /* its folder, under a mount of its hierarchy */
	uint64_t id;	    /* the folder's inode number, which is the kernel's ID for it */
	uint32_t hierarchy; /* as in /proc/PID/cgroup: 0 for v2 */
};

/*
 * For --cgroup: an absolute path, or one relative to a hierarchy's root. `docker/ID` and a bare
 * unit name are found wherever the driver put them.
 */
int cgroup_find(const char *text, struct cgroup_ref *cgroup, struct error *err);
/* For --container: an ID, a unique prefix of one, a name, POD/NAME, a pod or a systemd unit. */
int cgroup_find_container(const char *text, struct cgroup_ref *cgroup, struct error *err);
void cgroup_ref_deinit(struct cgroup_ref *cgroup);

/* The same on a machine whose /proc, /sys, /run and /var are in the folder `top`. */
int cgroup_find_in(const char *top, const char *text, struct cgroup_ref *cgroup, struct error *err);
int cgroup_find_container_in(const char *top, const char *text, struct cgroup_ref *cgroup,
			     struct error *err);
