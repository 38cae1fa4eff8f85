#include "annotate/text.h"

#include <inttypes.h>

#include "base/text.h"

void annotate_write_title(struct writer *out, const struct tally *tally)
{
	const struct function_id *function = &tally->function;
	const char *place = text_basename(*function->module ? function->module : function->file);
	double whole = profile_total(tally->profile, tally->profile->shown) ?: 1;

	writer_printf(out, "%s%s%s", function->name, *place ? " in " : "", place);
	if (function->line)
		writer_printf(out, ":%u", function->line);
	writer_printf(out, ": self %.2f%%, total %.2f%% of the profile",
		      100 * tally->cost.self / whole, 100 * tally->cost.total / whole);
}

static void write_share(struct writer *out, double percent)
{
	if (percent > 0)
		writer_printf(out, "%6.2f%% ", percent);
	else
		writer_printf(out, "%8s", "");
}

void annotate_write_row(struct writer *out, const struct annotation_row *row)
{
	if (row->kind == ROW_NOTE) {
		writer_printf(out, "Note: %s", row->text);
		return;
	}
	if (row->kind == ROW_HEADING) {
		writer_printf(out, "%7s %7s %8s  %s", "Self", "Total", "", row->text);
		return;
	}
	write_share(out, row->self);
	write_share(out, row->total);
	if (!row->place)
		writer_printf(out, "%8s", "");
	else if (row->kind == ROW_INSTRUCTION)
		writer_printf(out, "%8" PRIx64, row->place);
	else
		writer_printf(out, "%8" PRIu64, row->place);
	writer_printf(out, "%s%s", *row->text ? "  " : "", row->text);
}
