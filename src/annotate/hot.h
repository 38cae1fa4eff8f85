/* The functions that could be annotated. */
#pragma once

#include "annotate/tally.h"

struct hot_function {
	struct function_id id;
	struct cost cost;
};

typedef ARRAY(struct hot_function) hot_function_list;

/*
 * Fills the empty list with the functions that have samples: by self and then total, largest first.
 */
void hot_functions_list(const struct profile *profile, hot_function_list *list);
