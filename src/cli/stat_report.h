/* Counters as a table, as JSON or as separated values, with the ratios that follow from them. */
#pragma once

#include "base/writer.h"
#include "event/counters.h"

struct stat_report {
	const char *target;
	const struct counter *counters;
	size_t count;
	uint64_t start_ns; /* from the start of counting; above 0 for later intervals */
	uint64_t elapsed_ns;
	bool has_usage; /* the next two are known: the target was a command, and it has ended */
	uint64_t user_ns;
	uint64_t system_ns;
	bool is_interval;
	/*
	 * Under --repeat the figures are means, with standard errors in percent. Otherwise all 0.
	 */
	uint64_t runs;
	const double *errors; /* by counter */
	double elapsed_error;
};

void stat_report_write_table(struct writer *out, const struct stat_report *report);
/* One object, on one line. */
void stat_report_write_json(struct writer *out, const struct stat_report *report);
/* A line for each counter, with the fields of `perf stat -x`. */
void stat_report_write_fields(struct writer *out, const struct stat_report *report,
			      const char *separator);
