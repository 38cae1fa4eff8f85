/*
 * Which runtimes a run should be ready for from its first sample.
 *
 * Verifying the walkers is most of the start-up, and most targets need one at most. A walker that
 * is left out is loaded when its runtime is found, which takes 10 to 30 milliseconds. So a
 * wrong guess here costs time, and for a side stack the frames of the samples in between.
 */
#pragma once

#include "process/target.h"

/*
 * A set of RUNTIME_BITs. A timer's samples are spread evenly. With any other kind every moment
 * counts: one stack may stand for a long wait, and thousands of events may come at once.
 */
unsigned runtimes_expected(const struct target *target, bool every_moment_counts);
