#include "export/text.h"

#include <regex.h>

#include "base/units.h"
#include "export/caption.h"
#include "export/text_report.h"

void text_report_finish(const struct text_report *report, const struct text_table *table,
			size_t omitted)
{
	AUTO_FREE char *note = xasprintf("... and %s more (see --limit and --min-percent)",
					 units_count(omitted).text);

	text_table_write(table, report->columns, report->out);
	if (omitted)
		text_write_wrapped(report->out, note, report->columns);
}

/* The value without the word for what is counted, which heads the column. */
static const char *amount_text(const struct text_report *report, double value, struct writer *text)
{
	text->len = 0;
	amount_write(text, &report->unit, value);
	if (report->unit.style == AMOUNT_COUNT)
		text->len -= strlen(report->unit.name) + 1;
	return writer_text(text);
}

/* printf() pads by bytes, and `µs` has more of those than cells. */
static int padding(const char *text, size_t width)
{
	return (int)(width + strlen(text) - text_width(text));
}

static void write_costs(const struct text_report *report, const function_costs *costs,
			bool with_self)
{
	AUTO(text_table_deinit) struct text_table table = { 0 };
	AUTO(writer_deinit) struct writer text = { 0 };
	const char *heading = report->unit.name;
	size_t width = MAX(text_width(heading), strlen("999.9 ms")), shown = 0;

	width = MAX(width, text_width(amount_text(report, report->total, &text)));
	text_table_add(&table, "Function", "Module", "%s  Total  %*s  ",
		       with_self ? "   Self " : "", padding(heading, width), heading);
	array_for_each(cost, costs) {
		const struct function *function = &report->index.functions.items[cost->function];
		double self = text_report_share(report, cost->self);
		double total = text_report_share(report, cost->total);
		const char *amount =
			amount_text(report, with_self ? cost->self : cost->total, &text);

		if (total < report->options->min_percent ||
		    (shown && shown == report->options->limit))
			continue;
		if (with_self)
			text_table_add(&table, function->name, function->module,
				       "%6.2f%% %6.2f%%  %*s  ", self, total,
				       padding(amount, width), amount);
		else
			text_table_add(&table, function->name, function->module, "%6.2f%%  %*s  ",
				       total, padding(amount, width), amount);
		shown++;
	}
	text_report_finish(report, &table, costs->len - shown);
}

/* Marks the functions with this name or, if there are none, those that it matches. */
static int choose(const struct text_report *report, const function_costs *present, const char *name,
		  bool *chosen, struct error *err)
{
	const struct function *functions = report->index.functions.items;
	bool found = false;
	regex_t regex;

	array_for_each(cost, present)
		found |= chosen[cost->function] = strcmp(functions[cost->function].name, name) == 0;
	if (!found && regcomp(&regex, name, REG_EXTENDED | REG_NOSUB) == 0) {
		array_for_each(cost, present)
			found |= chosen[cost->function] =
				regexec(&regex, functions[cost->function].name, 0, NULL, 0) == 0;
		regfree(&regex);
	}
	return found ? 0
		     : error_set(err, "no function in the profile is named '%s' or matches it",
				 name);
}

static void write_relation(const struct text_report *report, const function_costs *present,
			   const bool *chosen, enum function_relation relation)
{
	AUTO(writer_deinit) struct writer line = { 0 };
	AUTO_ARRAY function_costs costs = { 0 };
	struct function_cost own = function_index_neighbours(&report->index, report->profile->shown,
							     chosen, relation, &costs);
	size_t count = 0;

	writer_string(&line, relation == FUNCTION_CALLERS ? "Callers of " : "Callees of ");
	array_for_each(cost, present) {
		if (chosen[cost->function] && !count++)
			writer_string(&line, report->index.functions.items[cost->function].name);
	}
	if (count > 1)
		writer_printf(&line, " and %s more that match", units_count(count - 1).text);
	writer_printf(&line, " (self %.2f%%, total %.2f%%)", text_report_share(report, own.self),
		      text_report_share(report, own.total));
	writer_char(report->out, '\n');
	text_write_wrapped(report->out, writer_text(&line), report->columns);
	if (report->options->tree)
		text_report_tree(report, chosen, relation);
	else if (costs.len)
		write_costs(report, &costs, false);
	else
		writer_string(report->out, "None.\n");
}

static void write_heading(const struct text_report *report, const struct graph_options *graph)
{
	AUTO(writer_deinit) struct writer line = { 0 };

	if (graph->title)
		text_write_wrapped(report->out, graph->title, report->columns);
	caption_write_subtitle(&line, report->profile, graph);
	text_write_wrapped(report->out, writer_text(&line), report->columns);
}

static int write_plain(const struct text_report *report, const struct graph_options *graph,
		       struct error *err)
{
	const struct text_options *options = report->options;
	AUTO_FREE bool *callers = xcalloc(report->index.functions.len, sizeof(bool));
	AUTO_FREE bool *callees = xcalloc(report->index.functions.len, sizeof(bool));
	AUTO_ARRAY function_costs costs = { 0 };

	function_index_costs(&report->index, report->profile->shown, &costs);
	if (costs.len && options->callers &&
	    choose(report, &costs, options->callers, callers, err) < 0)
		return error_prefix(err, "--callers");
	if (costs.len && options->callees &&
	    choose(report, &costs, options->callees, callees, err) < 0)
		return error_prefix(err, "--callees");
	write_heading(report, graph);
	if (!costs.len)
		return 0;
	if (options->callers)
		write_relation(report, &costs, callers, FUNCTION_CALLERS);
	if (options->callees)
		write_relation(report, &costs, callees, FUNCTION_CALLEES);
	if (options->callers || options->callees)
		return 0;
	writer_char(report->out, '\n');
	if (options->tree)
		text_report_tree(report, NULL, FUNCTION_CALLEES);
	else
		write_costs(report, &costs, true);
	return 0;
}

int text_write(const struct profile *profile, const struct text_options *options,
	       const struct graph_options *graph, unsigned columns, struct writer *out,
	       struct error *err)
{
	struct text_report report = {
		.profile = profile,
		.options = options,
		.unit = amount_unit_of(profile, profile->shown, graph),
		.total = profile_total(profile, profile->shown),
		.columns = columns,
		.out = out,
	};
	int result = 0;

	if (profile->differential && (options->callers || options->callees || options->tree))
		return error_set(
			err,
			"a differential profile has no callers, callees or tree; report on one side");
	function_index_init(&report.index, profile);
	if (profile->differential) {
		write_heading(&report, graph);
		text_report_changes(&report);
	} else {
		result = write_plain(&report, graph, err);
	}
	function_index_deinit(&report.index);
	return result;
}
