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
};

/* All zeros is the default. */
struct import_options {
	const char *format;	 /* NULL to detect it */
	const char *sample_type; /* the value to show; NULL for the input's default */
	const char *event;	 /* to keep; NULL for the first in the input */
	bool ordered;		 /* keep the samples' order */
	bool show_lines;	 /* frames read `name (file:line)` where the input has lines */
	/*
	 * Mark the frames of other tools' text as the stackcollapse scripts do: kernel and JIT
	 * frames only on request, and perf's inlined frames never.
	 */
	bool as_scripts;
	bool mark_kernel;
	bool mark_jit;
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
