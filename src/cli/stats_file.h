/* --stats: a run's figures as JSON. docs/recording.md lists the fields. */
#pragma once

#include "base/writer.h"
#include "session/stats.h"

void stats_file_write(struct writer *out, const struct session_stats *stats, const char *event);
