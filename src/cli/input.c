#include "cli/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/options/session.h"
#include "cli/perf_data.h"
#include "import/decode.h"
#include "profile/lines.h"
#include "profile/merge.h"
#include "profile/regroup.h"
#include "symbols/stored.h"

static int parse_from(void *field, const char *text, struct error *err)
{
	*(const char **)field = text;
	return option_choose(text, IMPORT_FORMAT_NAMES, err);
}

static int parse_samples(void *field, UNUSED const char *text, struct error *err)
{
	return option_string(field, "samples", err);
}

static int parse_regrouping(void *field, const char *text, struct error *err)
{
	struct regrouping *regroup = field;

	regroup->given = true;
	return group_list_parse(text, &regroup->list, err);
}

#define AT(field) offsetof(struct input_options, field)

static const struct option input_options[] = {
	{ "from", 0, IMPORT_FORMAT_NAMES, parse_from, AT(import.format),
	  "The input's format (default: detected from its content)" },
	{ "sample-type", 0, "NAME", option_string, AT(import.sample_type),
	  "The value to show, where the input has several" },
	{ "samples", 0, NULL, parse_samples, AT(import.sample_type),
	  "Count samples, instead of adding up their periods or CPU time" },
	{ "group-by", 0, "LIST", parse_regrouping, AT(regroup),
	  "Root frames from the labels container, cgroup, comm, pid, thread and cpu; or none" },
	{ "lines", 0, NULL, option_flag, AT(import.show_lines),
	  "Show file and line, where the input has them" },
	{ "offsets", 0, NULL, option_flag, AT(offsets),
	  "Tell a file's nameless functions apart, as [libz.so.1+0x4a10]" },
	{ "debug-dir", 0, "DIR", option_strings, AT(debug_dirs),
	  "Name a stored profile's nameless frames from the debug files here; repeatable" },
	{ "debuginfod", 0, NULL, option_flag, AT(debuginfod),
	  "Name a stored profile's nameless frames from the servers in DEBUGINFOD_URLS" },
	{ "event-filter", 0, "EVENT", option_string, AT(import.event),
	  "The event to keep from perf or pmcstat (default: the first), or the profile from speedscope" },
	{ "pid", 0, NULL, option_flag, AT(import.perf.pid), "perf: add the PID to process names" },
	{ "tid", 0, NULL, option_flag, AT(import.perf.tid),
	  "perf: add the PID and TID to process names" },
	{ "addrs", 0, NULL, option_flag, AT(import.perf.addrs),
	  "perf: add the address to frames with no symbol" },
	{ "srcline", 0, NULL, option_flag, AT(import.perf.srcline),
	  "perf: add the source lines of `perf script -F +srcline` to names" },
};

const struct option_group input_option_group = OPTION_GROUP("Input", input_options);

void input_options_deinit(struct input_options *options)
{
	store_flags_deinit(&options->store);
	array_deinit(&options->debug_dirs);
}

static bool names_now(const struct input_options *options)
{
	return options->debug_dirs.len || options->debuginfod;
}

static enum frame_detail detail_to_read(const struct input_options *options,
					const struct input_request *request)
{
	if (names_now(options))
		return DETAIL_ALL;
	return MAX(request->detail, options->offsets ? DETAIL_OFFSETS : DETAIL_NONE);
}

static bool is_stdin(const char *path)
{
	return strcmp(path, "-") == 0;
}

static const char *name_of(const char *path)
{
	return is_stdin(path) ? "standard input" : path;
}

bool input_is_folder(const char *path)
{
	struct stat status;

	return !is_stdin(path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
	       !perf_data_is_folder(path);
}

static struct profile *load_file(const char *path, const struct import_options *options,
				 const struct log *log, struct error *err)
{
	AUTO_CLOSE int fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO_PTR(source) struct source *source = NULL;

	if (fd < 0) {
		error_errno(err, errno, "cannot open %s", name_of(path));
		return NULL;
	}
	if (is_stdin(path) || !perf_data_is_folder(path))
		source = decode_packing(source_of_fd(fd));
	if (!source || perf_data_recognize(source))
		return perf_data_import(source, fd, name_of(path), options, log, err);
	return import_source(TAKE_PTR(source), name_of(path), options, log, err);
}

static struct group_list labels_wanted(const struct input_options *options)
{
	struct group_list wanted = { 0 };

	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++) {
		if (group_list_has(&options->regroup.list, key) ||
		    group_list_has(&options->labels, key))
			wanted.keys[wanted.count++] = key;
	}
	return wanted;
}

static struct profile *load_folder(const char *path, const struct input_options *options,
				   const struct input_request *request, const struct log *log,
				   struct error *err)
{
	const struct group_list wanted = labels_wanted(options);
	const struct store_view view = {
		.groups = options->regroup.given || wanted.count ? &wanted : NULL,
		.labels = request->labels,
		.timeline = request->timeline,
		.detail = detail_to_read(options, request),
	};
	AUTO_PTR(profile)
	struct profile *profile = store_read(path, &request->store->query, &view, log, err);

	if (profile && profile_show_value(profile, options->import.sample_type, err) < 0) {
		error_prefix(err, "%s", path);
		return NULL;
	}
	return TAKE_PTR(profile);
}

static struct profile *load_one(const char *path, const struct input_options *options,
				const struct input_request *request, const struct log *log,
				struct error *err)
{
	const struct group_list wanted = labels_wanted(options);
	struct import_options import = options->import;
	AUTO_FREE char *threads = perf_data_folder_of(path);

	if (input_is_folder(path))
		return load_folder(path, options, request, log, err);
	import.detail = detail_to_read(options, request);
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++)
		import.labels[key] =
			group_list_has(&wanted, key) || (request->labels && key != GROUP_CPU);
	return load_file(threads ?: path, &import, log, err);
}

static int merge(struct profile *into, struct profile *from, const char *path,
		 const struct log *log, struct error *err)
{
	unsigned shown = into->shown + from->shown;
	const char *event = profile_string(into, into->info.event);
	const char *other = profile_string(from, from->info.event);

	/* A tracepoint's samples have no unit that would tell them from another's. */
	if (into->value_count == 1 && from->value_count == 1 && *event && *other &&
	    strcmp(event, other) != 0)
		log_warning(log, "%s has the event %s, which is added to the %s before it",
			    name_of(path), other, event);
	if (profile_agree(into, from, err) < 0 || profile_merge(into, from, err) < 0) {
		error_prefix(err, "cannot add %s to the inputs before it", name_of(path));
		return into->differential == from->differential
			       ? error_hint(err, "--samples counts samples in all")
			       : -1;
	}
	if (shown && !into->shown && !from->shown)
		log_note(log, "counting samples, since some inputs have nothing else");
	return 0;
}

/* Only perf's text and pprof have labels, and a frame of `[no pid]` everywhere helps nobody. */
static int regroup(struct profile *profile, const struct group_list *list, struct error *err)
{
	for (unsigned i = 0; i < list->count && profile->samples.len; i++) {
		const char *key = group_key_name(list->keys[i]);
		bool optional = list->keys[i] == GROUP_CONTAINER &&
				profile_has_label(profile, LABEL_CGROUP);

		if (!optional && !profile_has_label(profile, key))
			return error_set(
				err, "--group-by: the input does not tell the %s of its samples",
				key);
	}
	profile_regroup(profile, list);
	return 0;
}

static bool has_addresses(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame->address || (frame->flags & FRAME_NAMELESS))
			return true;
	}
	return false;
}

static void replace(struct profile **profile, struct profile *other)
{
	if (!other)
		return;
	profile_destroy(*profile);
	*profile = other;
}

/* Applies --debug-dir, --debuginfod and --offsets, and drops the detail that only they needed. */
static void use_addresses(struct profile **profile, const struct input_options *options,
			  enum frame_detail detail, const struct log *log)
{
	const struct symbol_options symbols = {
		.lines = options->import.show_lines,
		.detail = DETAIL_ALL,
		.debuginfod = options->debuginfod,
		.debug_dirs = options->debug_dirs.items,
		.debug_dir_count = options->debug_dirs.len,
	};

	if (!has_addresses(*profile)) {
		log_note(
			log,
			"%s has no effect: the profile has no address of nameless code; either all of "
			"its code has names, or it is not one of bpfflame's pprof files or stores",
			options->debug_dirs.len ? "--debug-dir"
			: options->debuginfod	? "--debuginfod"
						: "--offsets");
		return;
	}
	if (names_now(options))
		replace(profile, symbols_name_stored(*profile, &symbols, log));
	replace(profile, profile_reduced(*profile, detail, options->offsets));
}

int input_load(struct profile **result, const struct input_options *options,
	       const struct input_request *request, const struct log *log, struct error *err)
{
	AUTO_PTR(profile) struct profile *all = NULL;

	if (!request->count && isatty(STDIN_FILENO))
		return usage_error(err, "name a profile to read, or pipe one in");
	if (debug_dirs_check(&options->debug_dirs, err) < 0)
		return EXIT_FAILED;
	for (size_t i = 0; i < MAX(request->count, 1); i++) {
		const char *path = request->count ? request->paths[i] : "-";
		AUTO_PTR(profile) struct profile *one = load_one(path, options, request, log, err);

		if (!one || (all && merge(all, one, path, log, err) < 0))
			return EXIT_FAILED;
		if (!all)
			all = TAKE_PTR(one);
	}
	if (names_now(options) || options->offsets)
		use_addresses(&all, options, request->detail, log);
	if (options->regroup.given && regroup(all, &options->regroup.list, err) < 0)
		return EXIT_FAILED;
	if (options->import.show_lines && !options->import.perf.srcline && all->samples.len &&
	    !profile_shows_lines(all))
		log_warning(log, "--lines has no effect: the profile has no line numbers; "
				 "record with --lines, from a program that has debug info");
	*result = TAKE_PTR(all);
	return EXIT_DONE;
}
