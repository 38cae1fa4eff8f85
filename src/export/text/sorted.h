/* The table that perf's options shape: --sort, -n, --no-children, -g and the filters. */
#pragma once

#include "base/writer.h"
#include "export/style/graph_options.h"
#include "export/text/options.h"

/*
 * `columns` is 0 for no limit. Fails, and writes nothing, if the profile lacks what is asked for.
 */
int text_write_sorted(const struct profile *profile, const struct text_options *options,
		      const struct graph_options *graph, unsigned columns, struct writer *out,
		      struct error *err);
