/* The profiles of the last few seconds, from which `top` makes the one that it shows. */
#pragma once

#include "profile/profile.h"

/* All zeros is an empty history that keeps everything. */
struct history {
	ARRAY(struct profile *) parts; /* oldest first */
	uint64_t window_ns;
};

/* Also empties it for further use. */
void history_deinit(struct history *history);
/* Takes `part`, and drops the oldest parts that the window can do without. */
void history_add(struct history *history, struct profile *part);
/* The sum of the parts, for the caller to destroy. */
struct profile *history_sum(const struct history *history);
