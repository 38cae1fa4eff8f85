/* Root frames made from a sample's labels: --group-by. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum group_key {
	GROUP_CONTAINER,
	GROUP_CGROUP,
	GROUP_COMM,
	GROUP_PID,
	GROUP_THREAD,
	GROUP_CPU,
	GROUP_KEY_COUNT,
};

struct group_list {
	enum group_key keys[GROUP_KEY_COUNT];
	unsigned count;
};

#define GROUP_LIST_DEFAULT ((struct group_list){ { GROUP_COMM }, 1 })

/* "comm,pid", or "none". */
int group_list_parse(const char *text, struct group_list *list, struct error *err);
bool group_list_has(const struct group_list *list, enum group_key key);
/* The key's word on the command line, which is also its label's key. */
const char *group_key_name(enum group_key key);

/* Notes in the profile's info which list made its group frames. */
void group_list_record(struct profile *profile, const struct group_list *list);
/* The stack of group frames for a label set. A missing label gives `[no KEY]`. */
uint32_t group_stack(struct profile *profile, const struct group_list *list, uint32_t labels);
