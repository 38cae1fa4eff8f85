/* What the parts of a text report share. */
#pragma once

#include "export/amount.h"
#include "export/text.h"
#include "export/text_fit.h"
#include "export/text_table.h"
#include "profile/functions.h"

struct text_report {
	const struct profile *profile;
	const struct text_options *options;
	struct function_index index;
	struct amount_unit unit;
	double total;
	unsigned columns;
	struct writer *out;
};

static inline double text_report_share(const struct text_report *report, double value)
{
	return report->total > 0 ? value * 100 / report->total : 0;
}

/* Writes the table, and says how many rows the options left out. */
void text_report_finish(const struct text_report *report, const struct text_table *table,
			size_t omitted);

/* `chosen` is NULL for the whole tree, or marks the functions to start from. */
void text_report_tree(const struct text_report *report, const bool *chosen,
		      enum function_relation relation);
void text_report_changes(const struct text_report *report);
