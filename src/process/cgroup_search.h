/* Searches a hierarchy for the containers, pods and units that a name could mean. */
#pragma once

#include <sys/types.h>

#include "process/cgroup_mounts.h"
#include "process/container_host.h"

/* From worst to best. Docker too prefers a name to a prefix of an ID. */
enum cgroup_match_kind {
	CGROUP_MATCH_NONE,
	CGROUP_MATCH_ID_PREFIX,
	CGROUP_MATCH_UNIT,
	CGROUP_MATCH_POD,
	CGROUP_MATCH_NAME,
	CGROUP_MATCH_ID,
};

/*
 * Whose a name is. Each user's rootless engine, and each Kubernetes namespace, has its own names.
 */
struct cgroup_owner {
	uid_t user;
	char pod_namespace[64]; /* Kubernetes allows 63 bytes */
};

struct cgroup_match {
	char *below; /* the mount's folder */
	char *description;
	struct cgroup_owner owner;
};

/* Those of the best kind that was found, sorted by description. */
struct cgroup_matches {
	ARRAY(struct cgroup_match) list;
	enum cgroup_match_kind kind;
	size_t nameless; /* the containers, matching or not, whose names could not be read */
};

/* `only` is the one kind of match that is wanted, or CGROUP_MATCH_NONE for any. */
void cgroup_search(const struct container_host *host, const struct cgroup_mount *mount,
		   const char *text, enum cgroup_match_kind only, struct cgroup_matches *matches);
void cgroup_matches_deinit(struct cgroup_matches *matches);
