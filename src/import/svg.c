/*
 * A flame graph's SVG: ours, flamegraph.pl's or inferno's. A box's caller is the box under its
 * middle in the row before. What its callees do not cover is its own, so frames that were too
 * narrow to draw count under their caller and the total is kept.
 */
#include <math.h>

#include "import/document.h"
#include "import/frame_parse.h"
#include "import/svg_boxes.h"

#define NO_STACK UINT32_MAX

/* `main (1,400 samples, 3.40%; +0.50%)` */
struct tooltip {
	struct span name;
	double amount; /* NaN if the text has another form */
	struct span unit;
	struct span rest; /* from the share on */
};

struct node {
	uint32_t stack;
	double left;
	double self;
};

static bool read_amount(struct span text, struct tooltip *tooltip)
{
	struct span word = span_take_word(&text);
	size_t comma = span_find(text, ", "), size = 0;
	char digits[64];

	for (size_t i = 0; i < word.size && size < sizeof(digits); i++) {
		if (word.data[i] != ',')
			digits[size++] = word.data[i];
	}
	if (comma == SPAN_NOT_FOUND || !span_has(span_from(text, comma), "%") ||
	    !span_to_count((struct span){ digits, size }, &tooltip->amount))
		return false;
	tooltip->unit = span_trim(span_head(text, comma));
	tooltip->rest = span_from(text, comma);
	return true;
}

/* Both the name and the unit may hold parentheses, so each one is tried, from the last. */
static struct tooltip tooltip_of(const struct drawn_graph *graph, const struct drawn_box *box)
{
	struct span title = span_trim(span_of(intern_get(&graph->texts, box->title))), head = title;
	struct tooltip tooltip = { .name = title };
	size_t at;

	if (box->name)
		return (struct tooltip){ span_of(intern_get(&graph->texts, box->name)),
					 .amount = NAN };
	for (int tries = 0; tries < 8 && (at = span_find_last(head, "(")) != SPAN_NOT_FOUND;
	     tries++) {
		head.size = at;
		if (read_amount(span_from(title, at + 1), &tooltip)) {
			tooltip.name = span_trim_end(head);
			return tooltip;
		}
	}
	tooltip.amount = NAN;
	return tooltip;
}

static int compare_boxes(const void *left, const void *right)
{
	const struct drawn_box *a = left, *b = right;

	return COMPARE(a->row, b->row) ?: COMPARE(a->left, b->left);
}

static bool is_root(const struct drawn_graph *graph, const struct drawn_box *box)
{
	struct span name = tooltip_of(graph, box).name;

	array_for_each(other, &graph->boxes) {
		if (other != box && (other->row == box->row || other->width > box->width))
			return false;
	}
	return span_is(name, "all") || !name.size;
}

/* Puts the root first and the rows in order of depth. Only an icicle graph has its root on top. */
static int sort_boxes(struct drawn_graph *graph, struct error *err)
{
	array_sort(&graph->boxes, compare_boxes);
	if (graph->is_ours)
		return 0;
	if (is_root(graph, &graph->boxes.items[graph->boxes.len - 1])) {
		array_for_each(box, &graph->boxes)
			box->row = -box->row;
		array_sort(&graph->boxes, compare_boxes);
	}
	return is_root(graph, graph->boxes.items)
		       ? 0
		       : error_set(err,
				   "this SVG is not a flame graph: it has no root box named `all`");
}

/* Nanoseconds in one of the units that our tooltips scale times to, or 0. */
static double nanoseconds_in(struct span unit)
{
	static const char *const names[] = { "ns", "µs", "ms", "s" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (span_is(unit, names[i]))
			return pow(1000, (double)i);
	}
	return 0;
}

/* Our subtitle ends in the total and what it measures: `2.5 s (cpu)`. */
static const char *measure_of(struct importer *importer, const struct drawn_graph *graph,
			      const struct tooltip *root, const char *fallback)
{
	struct span subtitle = span_of(intern_get(&graph->texts, graph->subtitle));
	size_t at = span_find_last(subtitle, " (");

	if (at == SPAN_NOT_FOUND || !span_cut_suffix(&subtitle, ")") ||
	    !span_ends(span_head(subtitle, at), "s") != !nanoseconds_in(root->unit))
		return fallback;
	return profile_string(importer->profile,
			      importer_string(importer, span_from(subtitle, at + 2)));
}

/*
 * Names the profile's value after the root's tooltip. Returns what turns a width into that value.
 */
static double read_unit(struct importer *importer, const struct drawn_graph *graph)
{
	const struct drawn_box *box = graph->boxes.items;
	struct tooltip root = tooltip_of(graph, box);
	double scale = root.amount / box->width;
	const char *time =
		graph->is_ours ? document_time_unit(scale * nanoseconds_in(root.unit)) : NULL;
	AUTO_FREE char *name = NULL;

	if (time || (graph->is_ours && (span_is(root.unit, "B") || span_ends(root.unit, "iB")))) {
		name = xstrdup(measure_of(importer, graph, &root, time ? "time" : "size"));
		profile_set_value_type(importer->profile, 0, name, time ?: "bytes");
		return 1;
	}
	name = xstrndup(root.unit.data ?: "", root.unit.size);
	profile_set_value_type(importer->profile, 0, *name ? name : "samples", "count");
	/* --factor multiplies the tooltips' amounts, and leaves the widths. */
	return fabs(scale - 1) > 0.01 && scale < 1e15 ? scale : 1;
}

/* The box that holds the middle of `box`, in the row from `*at` to `end`. Moves `*at` up to it. */
static bool find_caller(const struct drawn_box *boxes, size_t *at, size_t end,
			const struct drawn_box *box)
{
	double middle = box->left + box->width / 2;

	while (*at < end && boxes[*at].left + boxes[*at].width <= middle)
		++*at;
	return *at < end && boxes[*at].left <= middle;
}

static int make_nodes(struct importer *importer, const struct drawn_graph *graph,
		      struct node *nodes, struct error *err)
{
	const struct drawn_box *boxes = graph->boxes.items;
	double scale = read_unit(importer, graph);
	size_t row = 0, caller = 0;

	for (size_t i = 0; i < graph->boxes.len; i++) {
		struct tooltip tooltip = tooltip_of(graph, &boxes[i]);
		double amount = boxes[i].exact ? boxes[i].width * scale : tooltip.amount;
		struct frame frame;

		if (!document_is_amount(amount))
			return error_set(err, "the tooltip '%s' gives no count",
					 intern_get(&graph->texts, boxes[i].title));
		if (boxes[i].row != boxes[row].row) {
			caller = row;
			row = i;
		}
		nodes[i] = (struct node){ i ? NO_STACK : 0, boxes[i].left, amount };
		if (!find_caller(boxes, &caller, row, &boxes[i]) || nodes[caller].stack == NO_STACK)
			continue;
		frame = frame_parse(importer,
				    tooltip.name.size ? tooltip.name : span_of(FRAME_NAME_UNKNOWN));
		nodes[i].stack = profile_add_stack(importer->profile, nodes[caller].stack,
						   profile_add_frame(importer->profile, &frame));
		nodes[caller].self -= amount;
	}
	return 0;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return COMPARE(a->left, b->left) ?: COMPARE(a->stack, b->stack);
}

static uint32_t reverse_stack(struct profile *profile, uint32_t stack)
{
	uint32_t reversed = 0;

	while (stack) {
		struct stack_node node = *profile_stack(profile, stack);

		reversed = profile_add_stack(profile, reversed, node.frame);
		stack = node.parent;
	}
	return reversed;
}

static int read_svg(struct importer *importer, struct error *err)
{
	AUTO(drawn_graph_deinit) struct drawn_graph graph = { 0 };
	AUTO_FREE struct node *nodes = NULL;
	bool compares = false;
	struct span text;
	double least;

	if (document_read(importer->lines.source, &text, err) < 0 ||
	    drawn_graph_parse(&graph, text, err) < 0)
		return -1;
	if (!graph.boxes.len)
		return span_has(text, ">No samples<")
			       ? 0
			       : error_set(
					 err,
					 "this SVG is not a flame graph: it has no boxes with tooltips");
	nodes = xcalloc(graph.boxes.len, sizeof(*nodes));
	if (sort_boxes(&graph, err) < 0 || make_nodes(importer, &graph, nodes, err) < 0)
		return -1;
	/* Less than this is what subtracting fractions leaves. */
	least = graph.boxes.items[0].width * 1e-13;
	qsort(nodes, graph.boxes.len, sizeof(*nodes), compare_nodes);
	for (size_t i = 0; i < graph.boxes.len; i++) {
		struct span rest = tooltip_of(&graph, &graph.boxes.items[i]).rest;

		compares |= span_has(rest, "; was ") || span_has(rest, "; new") ||
			    span_has(rest, "; +") || span_has(rest, "; -");
		if (nodes[i].stack == NO_STACK || !(nodes[i].self > least))
			continue;
		if (graph.is_reversed)
			nodes[i].stack = reverse_stack(importer->profile, nodes[i].stack);
		profile_add(importer->profile, (struct sample_key){ .stack = nodes[i].stack },
			    &nodes[i].self);
	}
	if (graph.is_reversed && graph.omits_frames)
		log_warning(
			importer->log,
			"%s: this graph was drawn with --reverse, so some stacks lack the callers that were too narrow to draw",
			importer->name);
	if (compares)
		log_warning(
			importer->log,
			"%s: this graph compares two profiles, and only the one that it draws is read",
			importer->name);
	return 0;
}

const struct import_format import_svg = { "svg", NULL, read_svg };
