/* The line that starts a sample in `perf script`'s output. */
#pragma once

#include "import/span.h"

/* COMM PID/TID [CPU] TIME: PERIOD EVENT: REST. -F may leave any out; those are empty. */
struct perf_header {
	struct span comm, pid, tid, cpu, time, period, event, rest;
};

/* Any line can be read as a header, if only as a name. */
struct perf_header perf_header_parse(struct span line);
/* Where there is no call chain, the sampled frame ends the line. Returns it, or an empty span. */
struct span perf_header_frame(const struct perf_header *header);
