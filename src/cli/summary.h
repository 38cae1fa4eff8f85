/* What record says on standard error: the progress line and the closing summary. */
#pragma once

#include "session/session.h"

/* `length_ns` is 0 for a run with no set length. */
void summary_show_progress(const struct session_stats *stats, uint64_t length_ns);

struct run_summary {
	const struct session_options *options;
	const struct session_stats *stats;
	const struct findings *findings;
	const char *event;
	bool lacks_pmu;
	uint64_t start_cost_ns; /* CPU time spent before sampling began */
	bool overhead_is_limited;
};

void summary_print(const struct run_summary *run, const struct log *log);
/* Why a run is likely to have taken no samples. */
const char *summary_explain_empty(const struct run_summary *run);
