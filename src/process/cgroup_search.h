/* Searches a hierarchy for the containers, pods and units that a name could mean. */
#pragma once

#include "process/cgroup_mounts.h"

/* From worst to best. Docker too prefers a name to a prefix of an ID. */
enum cgroup_match_kind {
	CGROUP_MATCH_NONE,
	CGROUP_MATCH_ID_PREFIX,
	CGROUP_MATCH_UNIT,
	CGROUP_MATCH_POD,
	CGROUP_MATCH_NAME,
	CGROUP_MATCH_ID,
};

struct cgroup_match {
	char *below; /* the mount's folder */
	char *description;
};

/* Those of the best kind that was found, sorted by description. */
struct cgroup_matches {
	ARRAY(struct cgroup_match) list;
	enum cgroup_match_kind kind;
};

void cgroup_search(const char *top, const struct cgroup_mount *mount, const char *text,
		   struct cgroup_matches *matches);
void cgroup_matches_deinit(struct cgroup_matches *matches);
