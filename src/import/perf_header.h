/* The line that starts a sample in `perf script`'s output. */
#pragma once

#include "import/line_cache.h"

/* COMM PID/TID [CPU] TIME: PERIOD EVENT: REST. -F may leave any out; those are empty. */
struct perf_header {
	union {
		struct {
			struct span comm, pid, tid, cpu, time, period, event, rest;
			/* Where there is no call chain, the sampled frame ends REST. */
			struct span frame;
		};
		struct span fields[9];
	};
};

/* Any line can be read as a header, if only as a name. */
struct perf_header perf_header_parse(struct span line);
/* The same, faster for a line that differs from an earlier one only in its digits. */
void perf_header_parse_cached(struct line_cache *cache, struct span line,
			      struct perf_header *header);
