/* The source part of a listing. */
#include "annotate/program.h"
#include "annotate/rows.h"
#include "annotate/source_file.h"
#include "base/clock.h"
#include "base/text.h"

enum {
	/* A longer stretch without samples is cut down to its ends. */
	LONGEST_GAP = 40,
	GAP_CONTEXT = 5,
};

struct source_part {
	struct annotation *listing;
	const struct tally *tally;
	struct access access;
	struct program program;
};

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/*
 * Compiled classes name only their file, such as `Grid.java`. Its folders are those of the
 * function's package: `com/app/` for `com.app.Grid.area`.
 */
static char *path_to_seek(const struct tally *tally, const char *path)
{
	AUTO_FREE char *package = xstrdup(tally->function.name);
	char *dot = NULL;

	for (int parts = 0; parts < 2 && (dot = strrchr(package, '.')); parts++)
		*dot = '\0';
	if (!frame_kind_is_jit(tally->kind) || !dot || strchr(path, '/'))
		return xstrdup(path);
	while ((dot = strchr(package, '.')))
		*dot = '/';
	return xasprintf("%s/%s", package, path);
}

static void read_file(struct source_part *part, const char *path, struct source_file *file)
{
	AUTO_FREE char *sought = path_to_seek(part->tally, path);
	struct error err = { 0 };
	bool is_guess;
	AUTO_CLOSE int fd = access_open_source(&part->access, sought, &is_guess, &err);

	if (fd >= 0 && is_guess)
		rows_add_note(part->listing,
			      "%s is a relative path, so this may be another file of that name; "
			      "--source-dir DIR says where sources are",
			      sought);
	if (fd >= 0 && source_file_read(file, fd, &err) == 0)
		part->listing->has_source = true;
	else
		rows_add_note(part->listing, "%s %s%s", path, err.message,
			      fd < 0 && err.code != EACCES
				      ? "; --source-dir DIR says where sources are"
				      : "");
}

static void note_change(struct source_part *part, const char *path, const struct source_file *file,
			uint32_t last_line)
{
	uint64_t recorded_ns = part->tally->profile->info.start_ns ?: UINT64_MAX;
	uint64_t modified_ns = nanoseconds(file->status.st_mtim);
	const char *change = NULL;

	if (modified_ns > recorded_ns || last_line > file->lines.len)
		change = "has changed since the recording";
	else if (part->program.modified_ns && modified_ns > part->program.modified_ns)
		change = "has changed since the program was built";
	else if (modified_ns > part->access.start_ns)
		change = "may have changed since the program started";
	else if (nanoseconds(file->status.st_ctim) > recorded_ns) /* as after `cp -p` or `mv` */
		change = "may have changed since the recording";
	if (change)
		rows_add_note(part->listing, "%s %s, so its text may not match these lines", path,
			      change);
}

static void add_line(struct source_part *part, const struct source_file *file, uint32_t number,
		     const struct cost *cost)
{
	AUTO_FREE char *text = source_file_line(file, number);

	rows_add(part->listing, ROW_LINE, number, part->tally, cost, text);
}

/* The lines from `first` up to `end`, none of which has samples. */
static void add_quiet_lines(struct source_part *part, const struct source_file *file,
			    uint64_t first, uint64_t end)
{
	end = MIN(end, file->lines.len + 1);
	for (uint64_t number = first; number < end; number++) {
		if (end - first > LONGEST_GAP && number == first + GAP_CONTEXT) {
			rows_add(part->listing, ROW_GAP, 0, NULL, NULL, "...");
			number = end - GAP_CONTEXT;
		}
		add_line(part, file, number, NULL);
	}
}

/* `costs` are one file's, by line. */
static void add_file(struct source_part *part, const struct line_cost *costs, size_t count)
{
	const char *path = profile_string(part->tally->profile, costs->key.file);
	struct line_range range = { costs->key.line, costs[count - 1].key.line };
	AUTO(source_file_deinit) struct source_file file = { 0 };
	uint64_t next;

	read_file(part, path, &file);
	if (file.lines.len)
		note_change(part, path, &file, range.last);
	rows_add(part->listing, ROW_HEADING, 0, NULL, NULL, path);
	range = source_file_widen(&file, range, costs->start,
				  frame_kind_starts_in_body(part->tally->kind),
				  part->tally->function.name);
	next = range.first;
	for (size_t i = 0; i < count; i++) {
		add_quiet_lines(part, &file, next, costs[i].key.line);
		add_line(part, &file, costs[i].key.line, &costs[i].cost);
		next = (uint64_t)costs[i].key.line + 1;
	}
	add_quiet_lines(part, &file, next, (uint64_t)range.last + 1);
}

static const char *why_no_lines(const struct tally *tally)
{
	if (tally->kind == FRAME_KERNEL)
		return "record with --lines, and with the kernel's debug file installed";
	if (tally->addresses.len)
		return "build it with -g, or give its debug file to --debug-dir or --debuginfod";
	if (frame_kind_is_runtime(tally->kind))
		return "record with --lines, to a .pb.gz file";
	return "record to a .pb.gz file, or give the agent --lines";
}

/* Lines without a file come last. */
static int compare_lines(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;

	return COMPARE(a->key.file - 1, b->key.file - 1) ?: COMPARE(a->key.line, b->key.line);
}

static void add_files(struct source_part *part, const struct line_cost *costs, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && costs[end].key.file == costs[first].key.file)
			end++;
		if (costs[first].key.file)
			add_file(part, costs + first, end - first);
		else
			rows_add(part->listing, ROW_LINE, 0, part->tally, &costs[first].cost,
				 "(code that has no line)");
	}
}

void annotation_add_source(struct annotation *listing, const struct tally *tally,
			   const struct annotate_options *options)
{
	struct source_part part = { .listing = listing, .tally = tally };
	AUTO_ARRAY ARRAY(struct line_cost) costs = { 0 };

	for (size_t i = 0; i < tally->lines.len; i++)
		array_push(&costs, *(struct line_cost *)table_at(&tally->lines, i));
	array_sort(&costs, compare_lines);
	if (!costs.len || !costs.items[0].key.file) {
		rows_add_note(listing, "the profile has no source lines for this function: %s",
			      why_no_lines(tally));
		return;
	}
	access_init(&part.access, tally, options);
	program_open(&part.program, tally, &part.access);
	if (part.program.has_changed)
		rows_add_note(listing, "%s %s; these are the lines of the build that ran",
			      tally->function.module, part.program.failure.message);
	add_files(&part, costs.items, costs.len);
	program_deinit(&part.program);
	access_deinit(&part.access);
}
