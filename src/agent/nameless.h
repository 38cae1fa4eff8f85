/* Code without names in the agent's profiles: its addresses are kept, and the user is told. */
#pragma once

#include "base/log.h"
#include "base/writer.h"
#include "profile/profile.h"

/*
 * Writes the profile as a pprof file, with its nameless frames' addresses packed if memory allows.
 */
void nameless_write_profile(const struct profile *profile, struct writer *file);

/* All zeros has seen nothing. */
struct nameless_watch {
	struct intern paths;
	ARRAY(double) samples; /* by path, since the last verdict */
	double total;
	struct intern warned;
};

void nameless_watch_deinit(struct nameless_watch *watch);
/* Warns, once for each file, when much of what has lately been sampled is its nameless code. */
void nameless_watch_add(struct nameless_watch *watch, const struct profile *profile,
			const struct log *log);
