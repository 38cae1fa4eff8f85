/*
 * The frames of functions that have been read before. A function's name and file take about six
 * reads of the process's memory, and each new place in optimized code needs those of all the
 * functions inlined there.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "base/writer.h"

/* What the walker too tells functions apart by. Each worker numbers its own scripts. */
struct v8_function_key {
	uint64_t shared, script, identity;
	uint64_t is_inlined;
};

struct v8_known_functions {
	struct table by_key;
	struct intern frames;
	size_t bytes;
};

void v8_known_functions_init(struct v8_known_functions *known);
void v8_known_functions_deinit(struct v8_known_functions *known);

/* Adds the function's frame to `out`. False if it is not known. */
bool v8_known_functions_write(const struct v8_known_functions *known,
			      const struct v8_function_key *key, struct writer *out);
/* It may forget any function to make room. */
void v8_known_functions_add(struct v8_known_functions *known, const struct v8_function_key *key,
			    const void *frame, size_t size);
