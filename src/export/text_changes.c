/* The table of what changed in a differential profile. */
#include <math.h>

#include "base/units.h"
#include "export/text_report.h"
#include "profile/diff.h"

static char noise_mark(struct share_change change)
{
	return change.beyond_noise ? ' ' : '~';
}

static struct short_text sample_count(const struct profile *diff, unsigned side)
{
	return units_count((uint64_t)fmin(round(diff_sample_count(diff, side)), 0x1p63));
}

void text_report_changes(const struct text_report *report)
{
	const struct text_options *options = report->options;
	AUTO(text_table_deinit) struct text_table table = { 0 };
	AUTO_ARRAY function_changes changes = { 0 };
	AUTO_FREE char *legend = xasprintf(
		"Shares in percent, changes in points; ~ is within sampling noise (%s and %s samples)",
		sample_count(report->profile, 0).text, sample_count(report->profile, 1).text);
	size_t shown = 0;

	diff_list_changes(&report->index, &changes);
	if (!changes.len) {
		text_write_wrapped(report->out, "No function's share changed.", report->columns);
		return;
	}
	text_write_wrapped(report->out, legend, report->columns);
	writer_char(report->out, '\n');
	text_table_add(&table, "", "", "%-23s  %s", "--------- Self --------",
		       "-------- Total --------");
	text_table_write(&table, report->columns, report->out);
	text_table_deinit(&table);
	text_table_add(&table, "Function", "Module",
		       "Before   After  Change   Before   After  Change   ");
	array_for_each(change, &changes) {
		const struct function *function = &report->index.functions.items[change->function];
		double self = share_growth(change->self), total = share_growth(change->total);

		if (fmax(fabs(self), fabs(total)) < options->min_percent ||
		    (shown && shown == options->limit))
			continue;
		text_table_add(&table, function->name, function->module,
			       "%6.2f  %6.2f %+7.2f%c  %6.2f  %6.2f %+7.2f%c  ",
			       change->self.before, change->self.after, self,
			       fabs(self) > 0 ? noise_mark(change->self) : ' ',
			       change->total.before, change->total.after, total,
			       fabs(total) > 0 ? noise_mark(change->total) : ' ');
		shown++;
	}
	text_report_finish(report, &table, changes.len - shown);
}
