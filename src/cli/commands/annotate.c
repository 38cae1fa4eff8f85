/* bpfflame annotate: a function's source lines and instructions, with their shares. */
#include <regex.h>

#include "annotate/hot.h"
#include "annotate/text.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/convert.h"
#include "cli/options/frames.h"
#include "cli/options/source.h"

enum {
	DEFAULT_FUNCTIONS = 5
};

struct annotate_flags {
	struct input_options input;
	struct source_flags source;
	bool instructions;
	enum frame_choice frames;
	uint64_t limit;
};

#define AT(field) offsetof(struct annotate_flags, field)

static const struct option table[] = {
	{ "asm", 0, NULL, option_flag, AT(instructions),
	  "Add the function's instructions, each under its source line" },
	SOURCE_DIR_OPTION(AT(source)),
	FRAMES_OPTION(AT(frames)),
	{ "limit", 0, "N", option_count, AT(limit),
	  "The most functions to show, if several match (default 5)" },
};

static const struct option_group group = OPTION_GROUP("Annotation", table);

static const struct option_section sections[] = {
	{ &group, 0 },
	{ &input_option_group, AT(input) },
	{ &store_option_group, AT(input.store) },
};

typedef ARRAY(struct function_id) function_list;

/* `name` is as any output shows it: `f`, `f (a.py)` or `f (a.py:12)_[j]`. */
static bool has_name(const struct function_id *function, const char *name)
{
	const char *rest;

	/* `[libz.so.1]` stands for all of that file's nameless functions. */
	if (name[0] == '[' && strncmp(function->name, name, strlen(name) - 1) == 0 &&
	    text_starts_with(function->name + strlen(name) - 1, "+0x"))
		return true;
	if (!text_starts_with(name, function->name))
		return false;
	rest = name + strlen(function->name);
	if (text_starts_with(rest, " ("))
		return text_starts_with(rest + 2, text_basename(function->file));
	return !*rest || text_starts_with(rest, "_[");
}

/* `<anonymous> (a.js:12)` is the one that starts on that line, if any of those found does. */
static void narrow_by_line(const char *name, function_list *found)
{
	const char *colon = strrchr(name, ':');
	const unsigned long line = colon ? strtoul(colon + 1, NULL, 10) : 0;
	size_t kept = 0;

	array_for_each(function, found) {
		if (line && function->line == line)
			found->items[kept++] = *function;
	}
	found->len = kept ?: found->len;
}

static int find_functions(const struct profile *profile, const char *name, function_list *found,
			  struct error *err)
{
	AUTO_ARRAY hot_function_list hot = { 0 };
	regex_t pattern;

	hot_functions_list(profile, &hot);
	array_for_each(function, &hot) {
		if (has_name(&function->id, name))
			array_push(found, function->id);
	}
	narrow_by_line(name, found);
	if (!found->len && regcomp(&pattern, name, REG_EXTENDED | REG_NOSUB) == 0) {
		array_for_each(function, &hot) {
			if (regexec(&pattern, function->id.name, 0, NULL, 0) == 0)
				array_push(found, function->id);
		}
		regfree(&pattern);
	}
	if (!found->len)
		return error_set(err, "no function in the profile is named '%s' or matches it",
				 name);
	return 0;
}

/* Returns whether there were lines or instructions to show. */
static bool write_function(struct writer *out, const struct profile *profile,
			   struct function_id function, const struct annotate_flags *flags)
{
	AUTO(annotation_deinit) struct annotation listing = { 0 };
	const struct annotate_options options = source_flags_options(&flags->source);
	struct tally tally;
	bool has_rows = false;

	tally_init(&tally, profile, function);
	annotation_add_source(&listing, &tally, &options);
	if (flags->instructions)
		annotation_add_instructions(&listing, &tally, &options);
	annotate_write_title(out, &tally);
	writer_char(out, '\n');
	array_for_each(row, &listing.rows) {
		if (row->kind == ROW_HEADING)
			writer_char(out, '\n');
		annotate_write_row(out, row);
		writer_char(out, '\n');
		has_rows |= row->kind == ROW_HEADING;
	}
	tally_deinit(&tally);
	return has_rows;
}

static int write_functions(const struct profile *profile, const struct invocation *invocation,
			   struct error *err)
{
	const struct annotate_flags *flags = invocation->options;
	AUTO(writer_deinit) struct writer out = writer_to_fd(STDOUT_FILENO);
	AUTO_ARRAY function_list found = { 0 };
	bool has_rows = false;

	if (find_functions(profile, invocation->operands.items[0], &found, err) < 0)
		return -1;
	for (size_t i = 0; i < MIN(found.len, flags->limit); i++) {
		writer_string(&out, i ? "\n" : "");
		has_rows |= write_function(&out, profile, found.items[i], flags);
	}
	if (writer_flush(&out, err) < 0)
		return error_prefix(err, "standard output");
	if (found.len > flags->limit)
		log_note(invocation->log,
			 "showing %s of the %s functions that match; --limit shows more",
			 units_count(flags->limit).text, units_count(found.len).text);
	return has_rows ? 0 : error_set(err, "no lines or instructions could be shown");
}

/* `perf annotate` needs no function. */
static bool names_only_a_profile(const struct invocation *invocation)
{
	const char *first = invocation->operands.items[0];

	return invocation->operands.count == 1 &&
	       (text_ends_with(first, ".pb.gz") || text_ends_with(first, ".data")) &&
	       access(first, F_OK) == 0;
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct annotate_flags *flags = invocation->options;
	AUTO_PTR(profile) struct profile *profile = NULL;
	AUTO_PTR(profile) struct profile *apart = NULL;
	struct input_request request = {
		.paths = invocation->operands.items + 1,
		.count = invocation->operands.count - 1,
		.store = &flags->input.store,
		.labels = true,
		.detail = DETAIL_ALL,
	};
	int code;

	if (!invocation->operands.count || names_only_a_profile(invocation))
		return usage_error(err,
				   "name a function to annotate; `bpfflame report` lists them");
	source_flags_add_inputs(&flags->source, request.paths, request.count);
	flags->source.debug_dirs = &flags->input.debug_dirs;
	flags->source.debuginfod = flags->input.debuginfod;
	flags->input.import.keep_lines = true;
	code = source_flags_check(&flags->source, err) ?:
	       convert_check_store(request.store, request.paths, request.count, err) ?:
	       store_flags_finish(&flags->input.store, NULL, err) ?:
	       input_load(&profile, &flags->input, &request, invocation->log, err);
	if (code != EXIT_DONE)
		return code;
	if (!(profile_total(profile, profile->shown) > 0)) {
		error_set(err, "no samples: the input has none");
		return EXIT_NO_SAMPLES;
	}
	if (profile->differential) {
		error_set(err, "the profile is a comparison; annotate one of its sides");
		return EXIT_FAILED;
	}
	profile_choose_frames(profile, flags->frames);
	apart = profile_reduced(profile, DETAIL_ALL, true);
	return write_functions(apart ?: profile, invocation, err) < 0 ? EXIT_FAILED : EXIT_DONE;
}

static void init(void *options)
{
	((struct annotate_flags *)options)->limit = DEFAULT_FUNCTIONS;
}

static void deinit(void *options)
{
	struct annotate_flags *flags = options;

	input_options_deinit(&flags->input);
	source_flags_deinit(&flags->source);
}

const struct command command_annotate = {
	.name = "annotate",
	.operands = "FUNCTION [FILE or DIR...]",
	.summary = "Show a function's source lines and instructions, with their shares",
	.examples = "  sudo bpfflame -o cpu.pb.gz -- ./app && bpfflame annotate parse cpu.pb.gz\n"
		    "  bpfflame annotate --asm --source-dir ~/app parse cpu.pb.gz\n",
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct annotate_flags),
	.init = init,
	.deinit = deinit,
	.run = run,
};
