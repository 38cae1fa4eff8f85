/* Adds one profile to another. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * An `into` with no samples takes `from`'s values and info. Otherwise it keeps the values that both
 * have, and both must show the same one; if not, it fails and `into` is unchanged. The run's length
 * becomes the sum. Intervals are appended if both have them, and dropped if not.
 */
int profile_merge(struct profile *into, const struct profile *from, struct error *err);

/* Whether value `index` of `a` and value `other` of `b` have the same name and unit. */
bool profile_same_value(const struct profile *a, unsigned index, const struct profile *b,
			unsigned other);

/*
 * Makes two profiles show the same value, where one has only a sample count and the other has a
 * count too. Fails if they measure different things.
 */
int profile_agree(struct profile *a, struct profile *b, struct error *err);
