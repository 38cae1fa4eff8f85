/* A target in words, for titles and summaries. Both functions set the target's `description`. */
#pragma once

#include "cli/target_options.h"

/* "pid 12 (nginx), CPUs 0-3", or "whole machine". */
void target_describe_options(struct target_options *options);
/* The start of the command line. */
void target_describe_command(struct target *target, char *const *argv);
