#include "export/text/text.h"

#include <ctype.h>
#include <regex.h>

#include "base/text.h"
#include "base/units.h"
#include "export/style/caption.h"
#include "export/text/report.h"
#include "export/text/states.h"
#include "profile/lines.h"

/* A table of costs as it is filled. */
struct cost_table {
	struct text_table table;
	struct writer text;
	size_t width; /* of the amounts */
	bool with_self;
};

static void cost_table_deinit(struct cost_table *rows)
{
	text_table_deinit(&rows->table);
	writer_deinit(&rows->text);
}

static struct cost_table cost_table_make(const struct text_report *report, bool with_self)
{
	struct cost_table rows = { .with_self = with_self };
	const char *heading = report->unit.name;

	rows.width = MAX(text_width(heading), strlen("999.9 ms"));
	rows.width =
		MAX(rows.width, text_width(text_report_amount(report, report->total, &rows.text)));
	text_table_add(&rows.table, "Function", "Module", "%s  Total  %*s  ",
		       with_self ? "   Self " : "", text_padding(heading, rows.width), heading);
	return rows;
}

/* Returns false if --min-percent leaves the row out. */
static bool add_cost(const struct text_report *report, struct cost_table *rows,
		     const struct function *function, const struct function_cost *cost,
		     const char *indent)
{
	double self = text_report_share(report, cost->self);
	double total = text_report_share(report, cost->total);
	const char *amount =
		text_report_amount(report, rows->with_self ? cost->self : cost->total, &rows->text);
	const char *module = *indent ? "" : function->module;

	if (total < report->options->min_percent)
		return false;
	if (rows->with_self)
		text_table_add(&rows->table, function->name, module, "%6.2f%% %6.2f%%  %*s  %s",
			       self, total, text_padding(amount, rows->width), amount, indent);
	else
		text_table_add(&rows->table, function->name, module, "%6.2f%%  %*s  %s", total,
			       text_padding(amount, rows->width), amount, indent);
	return true;
}

static void write_neighbours(const struct text_report *report, const function_costs *costs)
{
	AUTO(cost_table_deinit) struct cost_table rows = cost_table_make(report, false);
	size_t shown = 0;

	array_for_each(cost, costs) {
		if (!shown || shown != report->options->limit)
			shown += add_cost(report, &rows,
					  &report->index.functions.items[cost->function], cost, "");
	}
	text_report_finish(report, &rows.table, costs->len - shown);
}

/* Each function as a whole, with its lines and the states that it waited in beneath. */
static void write_functions(const struct text_report *report, const struct graph_options *graph)
{
	AUTO(states_deinit) struct states states = { 0 };
	AUTO(cost_table_deinit) struct cost_table rows = cost_table_make(report, true);
	AUTO(function_index_deinit) struct function_index whole = { 0 };
	AUTO(function_index_deinit) struct function_index by_line = { 0 };
	AUTO_ARRAY function_costs costs = { 0 };
	AUTO_ARRAY function_costs lines = { 0 };
	AUTO_FREE uint32_t *owners = NULL;
	const struct profile *profile;
	size_t shown = 0;

	states_init(&states, report->profile, graph->frames_chosen);
	profile = states.profile ?: report->profile;
	function_index_init_whole(&whole, profile);
	function_index_costs(&whole, profile->shown, &costs);
	states_add_up(&states, &whole);
	if (profile_shows_lines(profile)) {
		function_index_init(&by_line, profile);
		function_index_costs(&by_line, profile->shown, &lines);
		owners = function_index_owners(&by_line, &whole);
	}
	array_for_each(cost, &costs) {
		if ((shown && shown == report->options->limit) ||
		    !add_cost(report, &rows, &whole.functions.items[cost->function], cost, ""))
			continue;
		shown++;
		for (size_t i = 0; states.profile && i < ARRAY_SIZE(states.waits); i++) {
			const struct function_cost *wait = &states.waits[i].costs[cost->function];

			if (wait->self > 0)
				add_cost(report, &rows, &states.waits[i].row, wait, "  ");
		}
		array_for_each(line, &lines) {
			if (owners[line->function] == cost->function)
				add_cost(report, &rows, &by_line.functions.items[line->function],
					 line, "  ");
		}
	}
	text_report_finish(report, &rows.table, costs.len - shown);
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
		write_neighbours(report, &costs);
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
		write_functions(report, graph);
	return 0;
}

/* As in `parse (app.py:12)`, or the pattern `app.py:12`. `<anonymous> (a.js:12)` is a function. */
static bool names_a_line(const char *name)
{
	const char *colon = name ? strrchr(name, ':') : NULL;

	return colon && isdigit((unsigned char)colon[1]) &&
	       !text_starts_with(name, FRAME_NAME_ANONYMOUS);
}

static int write_report(const struct profile *profile, bool joins_lines,
			const struct text_options *options, const struct graph_options *graph,
			unsigned columns, struct writer *out, struct error *err)
{
	AUTO_PTR(profile)
	struct profile *joined = joins_lines ? profile_without_lines(profile) : NULL;
	struct text_report report = {
		.profile = joined ?: profile,
		.options = options,
		.unit = amount_unit_of(profile, profile->shown, graph),
		.total = profile_total(profile, profile->shown),
		.columns = columns,
		.out = out,
	};
	int result = 0;

	function_index_init(&report.index, report.profile);
	if (profile->differential) {
		write_heading(&report, graph);
		text_report_changes(&report);
	} else {
		result = write_plain(&report, graph, err);
	}
	function_index_deinit(&report.index);
	return result;
}

int text_write(const struct profile *profile, const struct text_options *options,
	       const struct graph_options *graph, unsigned columns, struct writer *out,
	       struct error *err)
{
	const bool follows_calls = options->tree || options->callers || options->callees;
	const bool is_about_line = names_a_line(options->callers) || names_a_line(options->callees);

	if (profile->differential && follows_calls)
		return error_set(
			err,
			"a differential profile has no callers, callees or tree; report on one side");
	if (!follows_calls || !profile_shows_lines(profile))
		return write_report(profile, false, options, graph, columns, out, err);
	/*
	 * Trees and callers go by function, unless the user asks about one line. An anonymous
	 * function reads like a line, so a name that is not found as one is tried as the other.
	 */
	if (write_report(profile, !is_about_line, options, graph, columns, out, err) == 0 ||
	    write_report(profile, is_about_line, options, graph, columns, out, NULL) == 0)
		return 0;
	if (options->callers && options->callees &&
	    names_a_line(options->callers) != names_a_line(options->callees))
		return error_hint(err,
				  "ask about a line and about a whole function in two reports");
	return -1;
}
