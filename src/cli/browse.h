/* `report --tui`: the screens of `top`, on a finished profile. */
#pragma once

#include "cli/output.h"

/* Runs until the user quits, and returns an exit code. It applies --include and --exclude. */
int browse_profile(struct profile *profile, const struct output_options *options,
		   struct error *err);
