/* A profile as plain text: hot functions, callers and callees, a call tree, or what changed. */
#pragma once

#include "base/writer.h"
#include "export/graph_options.h"
#include "profile/profile.h"

/* All zeros lists every function. */
struct text_options {
	const char *callers; /* a function's name, or else a regular expression */
	const char *callees;
	bool tree;
	uint64_t limit;	    /* of rows in a list; 0 for none */
	double min_percent; /* smaller rows are left out */
};

/* `columns` is 0 for no limit. A differential profile gives the table of changes. */
int text_write(const struct profile *profile, const struct text_options *options,
	       const struct graph_options *graph, unsigned columns, struct writer *out,
	       struct error *err);
