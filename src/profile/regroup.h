/* --group-by on a profile that already has its stacks. */
#pragma once

#include "profile/group.h"

/* Whether some sample has this label. */
bool profile_has_label(const struct profile *profile, const char *key);
/* Replaces every stack's group frames with those that `list` makes from its labels. */
void profile_regroup(struct profile *profile, const struct group_list *list);
