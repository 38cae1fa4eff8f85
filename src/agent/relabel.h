/* Gives a profile's samples other labels, which merges those that then differ in nothing. */
#pragma once

#include "profile/profile.h"

#define RELABEL_DROP UINT32_MAX

/* The label set to use in place of `labels`, or RELABEL_DROP. It is asked once for each set. */
typedef uint32_t relabel_rule(const void *context, struct profile *profile, uint32_t labels);

void relabel(struct profile *profile, relabel_rule *rule, const void *context);
