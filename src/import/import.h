/* Reads a profile in any format that bpfflame knows. */
#pragma once

#include "base/log.h"
#include "import/source.h"
#include "profile/group.h"

/* In the table's order. */
#define IMPORT_FORMAT_NAMES "pprof|pmcstat|bpftrace|perf|stap|dtrace|folded"

/* stackcollapse-perf.pl's flags. */
struct perf_options {
	bool pid;
	bool tid;
	bool addrs;
	bool srcline;
	const char *event_filter; /* NULL for the first event in the input */
};

/* All zeros is the default. */
struct import_options {
	const char *format;	 /* NULL to detect it */
	const char *sample_type; /* the value to show; NULL for the input's default */
	bool ordered;		 /* keep the samples' order */
	bool show_lines;	 /* frames read `name (file:line)` where the input has lines */
	/* For tools' text, which has no suffixes of its own: the kinds to leave unmarked. */
	bool plain_kernel;
	bool plain_jit;
	bool plain_inlines;
	/* Which labels to make from perf's text, by enum group_key. comm is always made. */
	bool labels[GROUP_KEY_COUNT];
	struct perf_options perf;
};

/*
 * Takes `source` over; it may be gzipped. `name` starts each warning and error. An input that is
 * empty gives a profile with no samples.
 */
struct profile *import_source(struct source *source, const char *name,
			      const struct import_options *options, const struct log *log,
			      struct error *err);

/* With the default options. */
struct profile *import_memory(const void *data, size_t size, const char *name, struct error *err);
