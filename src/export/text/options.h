/* What a text report shows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/breakdown.h"

enum call_graph {
	CALL_GRAPH_UNASKED,
	CALL_GRAPH_NONE,
	CALL_GRAPH_CALLER, /* from callers down to callees */
	CALL_GRAPH_CALLEE, /* from callees up to callers */
};

/* The options of `perf report`. With all zeros, the report has its usual table. */
struct sorted_options {
	struct breakdown_query query;
	bool samples;
	bool no_children;
	bool by_total;
	bool by_line; /* each source line of a function is a symbol of its own */
	enum call_graph graph;
	double graph_percent;	   /* smaller branches are left out */
	const char *graph_refusal; /* what to use instead, if -g asked for a kind that we lack */
};

static inline bool sorted_options_given(const struct sorted_options *options)
{
	const struct breakdown_query *query = &options->query;

	return query->key_count || query->comms || query->dsos || query->symbols ||
	       options->samples || options->no_children || options->by_total ||
	       options->graph > CALL_GRAPH_NONE;
}

/* All zeros lists every function. */
struct text_options {
	const char *callers; /* a function's name, or else a regular expression */
	const char *callees;
	bool tree;
	uint64_t limit;	    /* of rows in a list; 0 for none */
	double min_percent; /* smaller rows are left out */
	struct sorted_options sorted;
};
