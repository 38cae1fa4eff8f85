/* bpfflame diff: what got slower or faster. */
#include "profile/diff.h"
#include "cli/console.h"
#include "cli/convert.h"
#include "profile/merge.h"

enum {
	DEFAULT_ROWS = 20
};

struct diff_options {
	struct convert_options convert;
	struct store_flags base;
	bool normalize;
	bool no_normalize;
	bool strip_hex;
	double fail_above; /* negative if not given */
};

#define AT(field) offsetof(struct diff_options, field)

static const struct option diff_options[] = {
	{ "fail-above", 0, "POINTS", option_number, AT(fail_above),
	  "Exit with 4 if a function's share grew by more than this, beyond noise" },
	{ "normalize", 'n', NULL, option_flag, AT(normalize),
	  "Scale BEFORE to AFTER's total in folded text and pprof too, as graphs do" },
	{ "no-normalize", 0, NULL, option_flag, AT(no_normalize), "Draw the counts as they are" },
	{ "strip-hex", 's', NULL, option_flag, AT(strip_hex),
	  "Replace hex numbers in names with 0x..., so that addresses match" },
	{ "limit", 0, "ROWS", option_count, AT(convert.output.text.limit),
	  "The most changes to list (default: 20)" },
	{ "min-percent", 0, "POINTS", option_number, AT(convert.output.text.min_percent),
	  "Leave out smaller changes" },
};

static const struct option_group diff_option_group = OPTION_GROUP("Comparison", diff_options);

static const struct option_section sections[] = {
	{ &diff_option_group, 0 }, CONVERT_INPUT_SECTIONS, { &store_base_option_group, AT(base) },
	CONVERT_OUTPUT_SECTION,	   CONVERT_GRAPH_SECTION,
};

static void init(void *values)
{
	struct diff_options *options = values;

	convert_options_init(&options->convert);
	options->convert.output.text.limit = DEFAULT_ROWS;
	options->fail_above = -1;
}

static void deinit(void *values)
{
	struct diff_options *options = values;

	convert_options_deinit(&options->convert);
	store_flags_deinit(&options->base);
}

static int check_usage(struct diff_options *options, const struct operands *operands,
		       struct error *err)
{
	struct store_flags *store = &options->convert.input.store;

	if (operands->count != 2)
		return usage_error(err, "diff takes two profiles, BEFORE and AFTER");
	if (strcmp(operands->items[0], "-") == 0 && strcmp(operands->items[1], "-") == 0)
		return usage_error(err, "only one of BEFORE and AFTER can be standard input");
	if (options->normalize && options->no_normalize)
		return usage_error(err, "choose one of -n and --no-normalize");
	return convert_check_store(store, operands->items, 2, err) ?:
	       convert_check_store(&options->base, operands->items, 1, err) ?:
	       store_flags_finish(store, NULL, err) ?:
	       store_flags_finish(&options->base, store, err);
}

static int load_side(struct profile **profile, const struct invocation *invocation, unsigned side,
		     struct error *err)
{
	const struct diff_options *options = invocation->options;
	const struct input_request request = {
		.paths = &invocation->operands.items[side],
		.count = 1,
		.store = side ? &options->convert.input.store : &options->base,
	};
	int code = input_load(profile, &options->convert.input, &request, invocation->log, err);

	if (code != EXIT_DONE || !(*profile)->differential)
		return code;
	error_set(err, "%s is already a comparison; draw it with `bpfflame render`",
		  *request.paths);
	return EXIT_FAILED;
}

static int compare(struct profile **diff, const struct invocation *invocation, struct error *err)
{
	const struct diff_options *options = invocation->options;
	AUTO_PTR(profile) struct profile *before = NULL;
	AUTO_PTR(profile) struct profile *after = NULL;
	int code = load_side(&before, invocation, 0, err) ?: load_side(&after, invocation, 1, err);

	if (code != EXIT_DONE)
		return code;
	if (profile_agree(before, after, err) < 0) {
		error_hint(err, "--samples compares their sample counts");
		return EXIT_FAILED;
	}
	*diff = diff_make(before, after, options->strip_hex);
	return EXIT_DONE;
}

/* The table accompanies a graph, on whichever stream the graph leaves free. */
static void print_table(const struct profile *diff, const struct outputs *outputs,
			const struct output_options *options)
{
	int fd = outputs_use_stdout(outputs) ? STDERR_FILENO : STDOUT_FILENO;
	AUTO(writer_deinit) struct writer out = writer_to_fd(fd);

	text_write(diff, &options->text, &options->graph, console_width(fd, 0), &out, NULL);
	writer_flush(&out, NULL);
}

static double sure_growth(struct share_change change)
{
	return change.beyond_noise ? share_growth(change) : 0;
}

static int check_growth(const struct profile *diff, double points, struct error *err)
{
	AUTO(function_index_deinit) struct function_index index = { 0 };
	AUTO_ARRAY function_changes changes = { 0 };
	/* Shares are sums of fractions: growth of exactly the limit must not fail by rounding. */
	double limit = points + 1e-9;

	function_index_init(&index, diff);
	diff_list_changes(&index, &changes);
	/* A function that grew by itself says more than the callers that grew with it. */
	for (int by_total = 0; by_total < 2; by_total++) {
		array_for_each(change, &changes) {
			struct share_change share = by_total ? change->total : change->self;

			if (sure_growth(share) <= limit)
				continue;
			error_set(
				err,
				"regression: the %s share of %.200s grew by %.2f points, from %.2f%% to %.2f%%; the limit is %g",
				by_total ? "total" : "self",
				index.functions.items[change->function].name, share_growth(share),
				share.before, share.after, points);
			return EXIT_REGRESSION;
		}
	}
	return EXIT_DONE;
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct diff_options *options = invocation->options;
	struct output_options *output = &options->convert.output;
	AUTO_PTR(outputs) struct outputs *outputs = NULL;
	AUTO_PTR(profile) struct profile *diff = NULL;
	int code;

	output->normalize = options->normalize	    ? NORMALIZE_ALL
			    : options->no_normalize ? NORMALIZE_NONE
						    : NORMALIZE_GRAPHS;
	code = check_usage(options, &invocation->operands, err) ?:
	       outputs_create(&outputs, output, "svg", invocation->log, err) ?:
	       compare(&diff, invocation, err) ?:
	       convert_write(outputs, diff, err);
	if (code != EXIT_DONE)
		return code;
	for (unsigned side = 0; side < 2; side++) {
		if (profile_total(diff, side) > 0)
			continue;
		error_set(err, "no samples to compare in %s", invocation->operands.items[side]);
		return EXIT_NO_SAMPLES;
	}
	if (outputs_only_draw(outputs) && invocation->log->level >= LOG_LEVEL_NOTE)
		print_table(diff, outputs, output);
	return options->fail_above < 0 ? EXIT_DONE : check_growth(diff, options->fail_above, err);
}

const struct command command_diff = {
	.name = "diff",
	.operands = "BEFORE AFTER",
	.summary = "Show what got slower or faster between two profiles",
	.examples = "  bpfflame diff old.pb.gz new.pb.gz -o diff.html\n"
		    "  bpfflame diff old.folded new.folded --format text --fail-above 2\n",
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct diff_options),
	.init = init,
	.deinit = deinit,
	.run = run,
};
