/* The perf events that run the sampling program. */
#pragma once

#include "sampler/programs.h"

struct sources;

/*
 * Opens the tracepoints or probes, if the plan has any. They run from now on, and
 * control.enabled says whether they count. The arguments must outlive the sources.
 */
struct sources *sources_create(const struct sampler_plan *plan, const struct programs *programs,
			       const struct target *target, struct error *err);
void sources_destroy(struct sources *sources);

/* Opens a CPU's counters, in place of any that it had. Throttling is reported to `buffer_fd`. */
int sources_open_cpu(struct sources *sources, unsigned cpu, int buffer_fd, struct error *err);
size_t sources_count(const struct sources *sources);

void sources_enable(struct sources *sources, bool enabled);
int sources_set_frequency(struct sources *sources, uint64_t frequency, struct error *err);
