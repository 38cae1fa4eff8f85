#include "cli/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/perf_data.h"
#include "import/decode.h"
#include "profile/merge.h"
#include "profile/regroup.h"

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
	{ "event-filter", 0, "EVENT", option_string, AT(import.event),
	  "The event to keep from perf or pmcstat (default: the first)" },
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

	return !is_stdin(path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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
	source = decode_packing(source_of_fd(fd));
	if (perf_data_recognize(source))
		return perf_data_import(source, fd, name_of(path), options, log, err);
	return import_source(TAKE_PTR(source), name_of(path), options, log, err);
}

static struct profile *load_folder(const char *path, const struct input_options *options,
				   const struct input_request *request, const struct log *log,
				   struct error *err)
{
	const struct store_view view = {
		.groups = options->regroup.given ? &options->regroup.list : NULL,
		.labels = request->labels,
		.timeline = request->timeline,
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
	struct import_options import = options->import;

	if (input_is_folder(path))
		return load_folder(path, options, request, log, err);
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++)
		import.labels[key] = group_list_has(&options->regroup.list, key) ||
				     (request->labels && key != GROUP_CPU);
	return load_file(path, &import, log, err);
}

static int merge(struct profile *into, struct profile *from, const char *path,
		 const struct log *log, struct error *err)
{
	unsigned shown = into->shown + from->shown;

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

int input_load(struct profile **result, const struct input_options *options,
	       const struct input_request *request, const struct log *log, struct error *err)
{
	AUTO_PTR(profile) struct profile *all = NULL;

	if (!request->count && isatty(STDIN_FILENO))
		return usage_error(err, "name a profile to read, or pipe one in");
	for (size_t i = 0; i < MAX(request->count, 1); i++) {
		const char *path = request->count ? request->paths[i] : "-";
		AUTO_PTR(profile) struct profile *one = load_one(path, options, request, log, err);

		if (!one || (all && merge(all, one, path, log, err) < 0))
			return EXIT_FAILED;
		if (!all)
			all = TAKE_PTR(one);
	}
	if (options->regroup.given && regroup(all, &options->regroup.list, err) < 0)
		return EXIT_FAILED;
	*result = TAKE_PTR(all);
	return EXIT_DONE;
}
