/* One function's samples, by source line and by instruction. */
#pragma once

#include "profile/profile.h"

/* A function, by text that means the same in every profile. The strings are borrowed. */
struct function_id {
	const char *name;
	const char *module;   /* a path, or "" */
	const char *build_id; /* or "" */
	const char *file;     /* "" in compiled code, where one function may span files */
	uint32_t line;	      /* the first of an anonymous function, or 0 */
};

struct function_id function_id_of(const struct profile *profile, uint32_t frame);
bool function_id_equal(const struct function_id *a, const struct function_id *b);

struct cost {
	double self;	    /* in the function's own code, which includes what was inlined there */
	double total;	    /* with all that it called */
	size_t last_sample; /* its index plus one, so that recursion counts once */
};

void cost_add(struct cost *cost, size_t sample, double amount, bool is_self);

struct line_cost {
	struct {
		uint32_t file; /* string; 0 if unknown */
		uint32_t line;
	} key;
	uint32_t start; /* the function's first line, or 0 */
	struct cost cost;
};

struct address_cost {
	uint64_t address; /* for a call, its last byte */
	struct cost cost;
};

struct tally {
	const struct profile *profile; /* borrowed */
	struct function_id function;
	bool *is_chosen;  /* by frame ID */
	bool lacks_lines; /* it is anonymous, and the profile has only its first line */
	enum frame_kind kind;
	struct cost cost;
	struct table lines;	/* of struct line_cost */
	struct table addresses; /* of struct address_cost */
	struct table comms;	/* strings: the processes that ran it; 0 for an unknown one */
};

/*
 * Visits each function's frame in each sample, from the leaf up. A sample is a compiled function's
 * own if only inlined frames lie below it. For a function that a language runtime ran, the
 * runtime's own frames may lie below it too.
 */
typedef void frame_visitor(void *context, size_t sample, uint32_t frame, double amount,
			   bool is_self);
void tally_visit_frames(const struct profile *profile, frame_visitor *visit, void *context);

/* Adds up the profile's shown value. */
void tally_init(struct tally *tally, const struct profile *profile, struct function_id function);
void tally_deinit(struct tally *tally);
