#include "export/text/sorted.h"

#include "base/units.h"
#include "export/style/caption.h"
#include "export/text/report.h"
#include "profile/copy.h"
#include "profile/lines.h"

enum {
	/* A longer cell is cut on a terminal. Elsewhere it pushes the rest of its row aside. */
	MOST_CELL_WIDTH = 60,
	FIGURES_WIDTH = 30,
	TREE_INDENT = 10,
};

typedef ARRAY(struct breakdown_row) row_list;

struct sorted {
	const struct text_report *report;
	const struct sorted_options *options;
	struct breakdown_query query;
	struct breakdown breakdown;
	row_list rows;
	bool with_total, with_samples, with_modules;
	size_t amount_width;
	unsigned padded; /* how many of the keys are among the table's figures */
	size_t widths[BREAKDOWN_KEY_COUNT];
};

static void sorted_deinit(struct sorted *sorted)
{
	breakdown_deinit(&sorted->breakdown);
	array_deinit(&sorted->rows);
}

/* With no row, the column's heading. */
static const char *cell_text(const struct sorted *sorted, const struct breakdown_row *row,
			     unsigned column)
{
	static const char *const headings[] = {
		[GROUP_CONTAINER] = "Container", [GROUP_CGROUP] = "Cgroup",
		[GROUP_COMM] = "Command",	 [GROUP_PID] = "PID",
		[GROUP_THREAD] = "Thread",	 [GROUP_CPU] = "CPU",
		[BREAKDOWN_DSO] = "Module",	 [BREAKDOWN_SYMBOL] = "Function",
	};

	return row ? intern_get(&sorted->breakdown.texts, row->cells[column])
		   : headings[sorted->query.keys[column]];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct breakdown_row *a = left, *b = right;
	const struct sorted *sorted = context;
	int order = sorted->options->by_total ? COMPARE(b->total, a->total) : 0;

	order = order ?: COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total);
	for (unsigned i = 0; i < sorted->query.key_count && !order; i++)
		order = strcmp(cell_text(sorted, a, i), cell_text(sorted, b, i));
	return order;
}

static double share_of(const struct sorted *sorted, const struct breakdown_row *row)
{
	return text_report_share(sorted->report, sorted->with_total ? row->total : row->self);
}

/* Returns how many rows --limit and --min-percent left out. */
static size_t choose_rows(struct sorted *sorted)
{
	const struct text_options *options = sorted->report->options;
	size_t count = 0;

	for (size_t i = 0; i < sorted->breakdown.rows.len; i++) {
		const struct breakdown_row *row = table_at(&sorted->breakdown.rows, i);

		if (!sorted->with_total && !(row->self > 0))
			continue;
		count++;
		if (share_of(sorted, row) >= options->min_percent)
			array_push(&sorted->rows, *row);
	}
	if (sorted->rows.len)
		qsort_r(sorted->rows.items, sorted->rows.len, sizeof(struct breakdown_row),
			compare_rows, sorted);
	sorted->rows.len = MIN(sorted->rows.len, options->limit ?: SIZE_MAX);
	return count - sorted->rows.len;
}

static void lay_out(struct sorted *sorted)
{
	const struct text_report *report = sorted->report;
	const struct breakdown_query *query = &sorted->query;
	AUTO(writer_deinit) struct writer text = { 0 };
	unsigned count = query->key_count;

	sorted->amount_width = MAX(text_width(report->unit.name), strlen("999.9 ms"));
	sorted->amount_width = MAX(sorted->amount_width,
				   text_width(text_report_amount(report, report->total, &text)));
	sorted->with_modules = count > 1 && query->keys[count - 2] == BREAKDOWN_SYMBOL &&
			       query->keys[count - 1] == BREAKDOWN_DSO;
	sorted->padded = count - 1 - sorted->with_modules;
	for (unsigned i = 0; i < sorted->padded; i++) {
		size_t width = text_width(cell_text(sorted, NULL, i));

		array_for_each(row, &sorted->rows)
			width = MAX(width, text_width(cell_text(sorted, row, i)));
		sorted->widths[i] = MIN(
			width,
			report->columns
				? (MAX(report->columns, 2 * FIGURES_WIDTH) - FIGURES_WIDTH) / count
				: MOST_CELL_WIDTH);
	}
}

/* With no row, the heading. */
static void add_row(const struct sorted *sorted, const struct breakdown_row *row,
		    struct text_table *table)
{
	const struct text_report *report = sorted->report;
	AUTO(writer_deinit) struct writer figures = { 0 };
	AUTO(writer_deinit) struct writer text = { 0 };
	const char *amount = row ? text_report_amount(report, row->self, &text) : report->unit.name;
	const char *module = sorted->with_modules ? cell_text(sorted, row, sorted->padded + 1) : "";

	if (row)
		writer_printf(&figures, "%6.2f%%", text_report_share(report, row->self));
	if (row && sorted->with_total)
		writer_printf(&figures, " %6.2f%%", text_report_share(report, row->total));
	if (!row)
		writer_string(&figures, sorted->with_total ? "   Self   Total" : "   Self");
	if (sorted->with_samples)
		writer_printf(&figures, "  %11s",
			      row ? units_count((uint64_t)MIN(row->self_samples, 0x1p63)).text
				  : "samples");
	writer_printf(&figures, "  %*s  ", text_padding(amount, sorted->amount_width), amount);
	for (unsigned i = 0; i < sorted->padded; i++) {
		size_t width = sorted->widths[i];
		size_t used = text_write_cut(&figures, cell_text(sorted, row, i),
					     report->columns ? width : SIZE_MAX);

		writer_printf(&figures, "%*s  ", (int)(width - MIN(used, width)), "");
	}
	text_table_add(table, cell_text(sorted, row, sorted->padded),
		       strcmp(module, FRAME_NAME_UNKNOWN) == 0 ? "" : module, "%s",
		       writer_text(&figures));
}

/*
 * The stacks of a row. With totals they are those that hold it, from its frame on. Without, they
 * are those that end in it, whole.
 */
static struct profile *stacks_of(struct sorted *sorted, const struct breakdown_row *row)
{
	const struct profile *from = sorted->report->profile;
	struct profile *cut = profile_create();
	AUTO(profile_copier_deinit) struct profile_copier copier = profile_copier_make(cut, from);
	AUTO_ARRAY frame_list frames = { 0 };
	bool leaf_first = sorted->options->graph == CALL_GRAPH_CALLEE;

	for (size_t i = 0; i < from->samples.len; i++) {
		const struct sample *sample = profile_sample(from, i);
		struct sample_key key = { 0 };
		size_t found, first, end;

		profile_line_frames(from, sample->key.stack, &frames);
		found = breakdown_find(&sorted->breakdown, row, sample, &frames,
				       !sorted->with_total);
		if (found == SIZE_MAX)
			continue;
		first = sorted->with_total && !leaf_first ? found : 0;
		end = leaf_first ? found + 1 : frames.len;
		for (size_t at = first; at < end; at++) {
			uint32_t frame = frames.items[leaf_first ? end - 1 - at : at];

			if (profile_frame(from, frame)->kind != FRAME_GROUP)
				key.stack = profile_add_stack(cut, key.stack,
							      profile_copy_frame(&copier, frame));
		}
		profile_add(cut, key, &sample->values[from->shown]);
	}
	return cut;
}

/* The table is laid out as a whole, and then each row's call graph goes in under its line. */
static void write_with_graphs(struct sorted *sorted, const char *lines)
{
	const struct text_report *report = sorted->report;

	for (size_t line = 0; *lines; line++) {
		size_t length = strcspn(lines, "\n") + 1;
		const struct breakdown_row *row =
			line && line <= sorted->rows.len ? &sorted->rows.items[line - 1] : NULL;

		writer_bytes(report->out, lines, length);
		lines += length;
		if (row && sorted->options->graph > CALL_GRAPH_NONE &&
		    share_of(sorted, row) >= sorted->options->graph_percent) {
			AUTO_PTR(profile) struct profile *cut = stacks_of(sorted, row);

			text_report_branches(report, cut, sorted->options->graph_percent,
					     TREE_INDENT);
			writer_char(report->out, '\n');
		}
	}
}

static int write_report(const struct text_report *report, const char *heading, struct error *err)
{
	const struct sorted_options *options = &report->options->sorted;
	const struct profile *profile = report->profile;
	AUTO(sorted_deinit) struct sorted sorted = { report, options, .query = options->query };
	AUTO(text_table_deinit) struct text_table table = { 0 };
	AUTO(writer_deinit) struct writer lines = { 0 };
	struct text_report buffered = *report;
	int counted = profile_find_value(profile, "samples");
	size_t omitted;

	if (options->samples && counted < 0)
		return error_set(err, "-n: the profile has no count of its samples");
	if (!sorted.query.key_count)
		breakdown_parse_keys(&sorted.query, "symbol,dso", NULL);
	if (breakdown_init(&sorted.breakdown, &report->index, &sorted.query, err) < 0)
		return -1;
	if (!sorted.breakdown.rows.len && report->total > 0)
		return error_set(
			err,
			"no sample matches --comm, --dsos and --symbols; --sort comm,dso lists the names");
	sorted.with_total = !options->no_children && breakdown_is_by_frame(&sorted.query);
	sorted.with_samples = options->samples && (unsigned)counted != profile->shown;
	omitted = choose_rows(&sorted);
	lay_out(&sorted);
	add_row(&sorted, NULL, &table);
	array_for_each(row, &sorted.rows)
		add_row(&sorted, row, &table);
	buffered.out = &lines;
	text_report_finish(&buffered, &table, omitted);
	text_write_wrapped(report->out, heading, report->columns);
	writer_char(report->out, '\n');
	write_with_graphs(&sorted, writer_text(&lines));
	return 0;
}

int text_write_sorted(const struct profile *profile, const struct text_options *options,
		      const struct graph_options *graph, unsigned columns, struct writer *out,
		      struct error *err)
{
	AUTO(writer_deinit) struct writer heading = { 0 };
	AUTO_PTR(profile)
	struct profile *joined = !options->sorted.by_line && profile_shows_lines(profile)
					 ? profile_without_lines(profile)
					 : NULL;
	struct text_report report = {
		.profile = joined ?: profile,
		.options = options,
		.unit = amount_unit_of(profile, profile->shown, graph),
		.total = profile_total(profile, profile->shown),
		.columns = columns,
		.out = out,
	};
	int result;

	if (profile->differential)
		return error_set(
			err,
			"perf's options do not apply to a differential profile; report on one side");
	caption_write_subtitle(&heading, profile, graph);
	function_index_init(&report.index, report.profile);
	result = write_report(&report, writer_text(&heading), err);
	function_index_deinit(&report.index);
	return result;
}
