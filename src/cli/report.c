/* bpfflame report: hot functions, callers and callees, as text. */
#include "cli/browse.h"
#include "cli/convert.h"

#define DEFAULT_TREE_PERCENT 0.5

enum {
	DEFAULT_TERMINAL_ROWS = 40
};

struct report_options {
	struct convert_options convert;
	bool tui;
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
	{ "tui", 0, NULL, option_flag, AT(tui), "Browse the profile in the terminal" },
};

static const struct option_group report_option_group = OPTION_GROUP("Report", report_options);

static const struct option_section sections[] = {
	{ &report_option_group, 0 },
	CONVERT_INPUT_SECTIONS,
	CONVERT_OUTPUT_SECTION,
};

static void init(void *options)
{
	convert_options_init(options);
	((struct report_options *)options)->convert.output.text.min_percent = -1;
}

static int browse(const struct invocation *invocation, struct error *err)
{
	const struct report_options *options = invocation->options;
	const struct output_options *output = &options->convert.output;
	const struct text_options *text = &output->text;
	AUTO_PTR(profile) struct profile *profile = NULL;

	if (output->paths.len || output->format || text->callers || text->callees || text->tree ||
	    text->limit || text->min_percent >= 0)
		return usage_error(err,
				   "--tui writes no report, so it takes no option that shapes one");
	return convert_load(&profile, invocation, NULL, err)
		       ?: browse_profile(profile, output, err);
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct report_options *options = invocation->options;
	struct output_options *output = &options->convert.output;
	struct text_options *text = &output->text;

	if (options->tui)
		return browse(invocation, err);
	if (text->min_percent < 0)
		text->min_percent = text->tree ? DEFAULT_TREE_PERCENT : 0;
	if (!text->limit && !output->paths.len && isatty(STDOUT_FILENO))
		text->limit = DEFAULT_TERMINAL_ROWS;
	return convert_run(invocation, "text", err);
}

const struct command command_report = {
	.name = "report",
	.operands = "[FILE or DIR...]",
	.summary = "List a profile's hot functions, callers and callees",
	.examples = "  bpfflame report cpu.pb.gz\n"
		    "  bpfflame report --callers malloc perf.data\n"
		    "  bpfflame report --tree --min-percent 2 out.folded\n",
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct report_options),
	.init = init,
	.deinit = convert_options_deinit,
	.run = run,
};
