/* bpfflame report: hot functions, callers and callees, as text. */
#include "base/units.h"
#include "cli/browse.h"
#include "cli/convert.h"
#include "cli/latest.h"
#include "cli/options/perf_report.h"
#include "cli/timeline.h"
#include "export/formats.h"

#define DEFAULT_TREE_PERCENT 0.5

enum {
	DEFAULT_TERMINAL_ROWS = 40
};

struct report_options {
	struct convert_options convert;
	string_list inputs;
	bool tui;
	bool stdio;
	bool timeline;
};

#define AT(field) offsetof(struct report_options, field)
#define IN_TEXT(field) AT(convert.output.text.field)

static const struct option report_options[] = {
	{ "callers", 0, "FUNCTION", option_string, IN_TEXT(callers),
	  "List what calls this function, or those that this regular expression matches" },
	{ "callees", 0, "FUNCTION", option_string, IN_TEXT(callees), "List what it calls" },
	{ "tree", 0, NULL, option_flag, IN_TEXT(tree),
	  "Show the call tree; with --callers or --callees, from that function" },
	{ "limit", 0, "ROWS", option_count, IN_TEXT(limit),
	  "The most functions to list (default: 40 on a terminal, otherwise all)" },
	{ "min-percent", 0, "PERCENT", option_number, IN_TEXT(min_percent),
	  "Leave out rows with a smaller total (default: 0.5 in a tree)" },
	{ "percent-limit", 0, "PERCENT", option_number, IN_TEXT(min_percent), NULL },
	{ "timeline", 0, NULL, option_flag, AT(timeline),
	  "For an agent's folder: a row for each stretch of time, with the spikes marked" },
	{ "input", 'i', "FILE", option_strings, AT(inputs),
	  "The profile (default on a terminal: perf.data or the latest that was saved here)" },
	{ "stdio", 0, NULL, option_flag, AT(stdio), "Write text, which is the default" },
	{ "tui", 0, NULL, option_flag, AT(tui), "Browse the profile in the terminal" },
};

static const struct option_group report_option_group = OPTION_GROUP("Report", report_options);

static const struct option_section sections[] = {
	{ &report_option_group, 0 },
	{ &perf_report_option_group, IN_TEXT(sorted) },
	CONVERT_INPUT_SECTIONS,
	CONVERT_OUTPUT_SECTION,
};

static void init(void *options)
{
	convert_options_init(options);
	((struct report_options *)options)->convert.output.text.min_percent = -1;
}

static void deinit(void *options)
{
	convert_options_deinit(options);
	array_deinit(&((struct report_options *)options)->inputs);
}

static bool follows_calls(const struct text_options *text)
{
	return text->callers || text->callees || text->tree;
}

static bool writes_text(const struct output_options *output)
{
	const struct export_format *text = export_format_named("text");
	const struct export_format *fallback = export_format_named(output->format ?: "text");

	array_for_each(path, &output->paths) {
		if ((export_format_of_path(*path) ?: fallback) == text)
			return true;
	}
	return !output->paths.len && fallback == text;
}

static int check_usage(const struct report_options *options, const struct operands *files,
		       struct error *err)
{
	const struct output_options *output = &options->convert.output;
	const struct perf_options *perf = &options->convert.input.import.perf;
	const struct text_options *text = &output->text;
	bool sorted = sorted_options_given(&text->sorted);
	uint64_t id;

	if (text->sorted.graph_refusal)
		return usage_error(err, "-g: %s", text->sorted.graph_refusal);
	if (options->tui &&
	    (output->paths.len || output->format || follows_calls(text) || text->limit ||
	     text->min_percent >= 0 || sorted || options->stdio || options->timeline))
		return usage_error(err,
				   "--tui writes no report, so it takes no option that shapes one");
	if (sorted && follows_calls(text))
		return usage_error(
			err,
			"--callers, --callees and --tree cannot go with the options that shape perf's table; -g adds call graphs to that, and --include narrows any report");
	if ((sorted || options->stdio) && !writes_text(output))
		return usage_error(
			err,
			"perf's options shape a text report, and none is written; here -f means folded stacks, and perf's -f is not needed");
	for (size_t i = 0; i < files->count && (perf->pid || perf->tid); i++) {
		if (units_parse_u64(files->items[i], &id) && access(files->items[i], F_OK) < 0)
			return usage_error(
				err,
				"--pid and --tid take no value here; use --sort pid or --sort thread");
	}
	return EXIT_DONE;
}

static int show_timeline(const struct invocation *invocation, struct error *err)
{
	struct report_options *options = invocation->options;
	const struct output_options *output = &options->convert.output;
	struct sorted_options others = output->text.sorted;
	unsigned top =
		others.query.key_count ? others.query.keys[--others.query.key_count] : GROUP_COMM;

	if (invocation->operands.count != 1 || !input_is_folder(invocation->operands.items[0]))
		return usage_error(
			err,
			"--timeline needs one agent's folder; a single recording has its timeline in -o FILE.html");
	if (top >= GROUP_KEY_COUNT || sorted_options_given(&others) ||
	    follows_calls(&output->text) || output->text.min_percent >= 0 || output->paths.len ||
	    !writes_text(output) || options->convert.input.regroup.given ||
	    options->convert.input.import.show_lines || output->with_source ||
	    output->source.folders.len || options->convert.input.offsets ||
	    options->convert.input.debug_dirs.len || options->convert.input.debuginfod)
		return usage_error(
			err,
			"--timeline prints a table of its own; shape it with --since, --until, --label, --include, --exclude, --limit, and one label in --sort");
	return timeline_report(invocation->operands.items[0], &options->convert, top,
			       invocation->log, err);
}

/* A reader drops the labels that nothing will show. */
static void ask_for_labels(const struct breakdown_query *query, struct group_list *labels)
{
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++) {
		if (breakdown_has_key(query, key) || (key == GROUP_COMM && query->comms) ||
		    (key == GROUP_CGROUP && breakdown_has_key(query, GROUP_CONTAINER)))
			labels->keys[labels->count++] = key;
	}
}

static int report(const struct invocation *invocation, struct error *err)
{
	struct report_options *options = invocation->options;
	struct output_options *output = &options->convert.output;
	struct text_options *text = &output->text;
	AUTO_PTR(profile) struct profile *profile = NULL;

	if (options->timeline)
		return show_timeline(invocation, err);
	if (options->tui)
		return convert_load(&profile, invocation, NULL, err)
			       ?: browse_profile(profile, output, err);
	if (text->min_percent < 0)
		text->min_percent = text->tree ? DEFAULT_TREE_PERCENT : 0;
	if (!text->limit && !output->paths.len && isatty(STDOUT_FILENO))
		text->limit = DEFAULT_TERMINAL_ROWS;
	text->sorted.by_line = options->convert.input.import.show_lines;
	ask_for_labels(&text->sorted.query, &options->convert.input.labels);
	return convert_run(invocation, "text", err);
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct report_options *options = invocation->options;
	struct invocation with_inputs = *invocation;
	AUTO_FREE char *latest = NULL;
	int code = check_usage(options, &invocation->operands, err);

	if (code != EXIT_DONE)
		return code;
	for (size_t i = 0; i < invocation->operands.count; i++)
		array_push(&options->inputs, invocation->operands.items[i]);
	if (!options->inputs.len && !options->timeline && isatty(STDIN_FILENO) &&
	    (latest = latest_profile())) {
		log_note(invocation->log, "reading %s", latest);
		array_push(&options->inputs, latest);
	}
	with_inputs.operands.items = (char **)options->inputs.items;
	with_inputs.operands.count = options->inputs.len;
	return report(&with_inputs, err);
}

const struct command command_report = {
	.name = "report",
	.operands = "[FILE or DIR...]",
	.summary = "List a profile's hot functions, callers and callees",
	.examples = "  bpfflame report cpu.pb.gz\n"
		    "  bpfflame report --callers malloc perf.data\n"
		    "  bpfflame report --tree --min-percent 2 out.folded\n"
		    "  bpfflame report -i perf.data --no-children --sort comm,dso\n"
		    "  bpfflame report --timeline --since 12h /var/lib/bpfflame\n",
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct report_options),
	.init = init,
	.deinit = deinit,
	.run = run,
};
