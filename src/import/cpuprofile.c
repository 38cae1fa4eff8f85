/*
 * V8's .cpuprofile, from `node --cpu-prof` or Chrome's DevTools: a call tree in `nodes`, the node
 * of each sample in `samples`, and the microseconds between samples in `timeDeltas`.
 */
#include <math.h>

#include "import/document.h"
#include "profile/script_path.h"

struct node {
	uint32_t id;	 /* in the file */
	uint32_t parent; /* an index into `nodes`, plus one; 0 for a root */
	uint32_t stack;
	bool has_stack;
	struct json_value json;
};

struct tick {
	double time;
	size_t order;
	uint32_t stack;
};

struct reader {
	struct importer *importer;
	struct json_value root;
	struct table nodes; /* of struct node, by ID */
};

static void reader_deinit(struct reader *reader)
{
	table_deinit(&reader->nodes);
}

static struct node *find_node(const struct reader *reader, struct json_value id)
{
	uint32_t key;

	return document_index(id, UINT32_MAX, &key) ? table_find(&reader->nodes, &key) : NULL;
}

/* Node lists a node's `children`, and Chrome's traces give its `parent`. */
static int link_node(struct reader *reader, struct node *node, struct error *err)
{
	struct json_value children = json_member(node->json, "children");
	struct node *parent = find_node(reader, json_member(node->json, "parent"));

	if (parent)
		node->parent = table_index(&reader->nodes, parent) + 1;
	for (size_t i = 0; i < json_length(children); i++) {
		struct node *child = find_node(reader, json_item(children, i));

		if (!child)
			return error_set(err, "node %u has a child that is not among the nodes",
					 node->id);
		child->parent = table_index(&reader->nodes, node) + 1;
	}
	return 0;
}

static int read_nodes(struct reader *reader, struct error *err)
{
	struct json_value nodes = json_member(reader->root, "nodes");

	if (!json_length(nodes))
		return error_set(err, "it has no `nodes`, as a CPU profile from V8 does");
	for (size_t i = 0; i < json_length(nodes); i++) {
		struct json_value json = json_item(nodes, i);
		uint32_t id;

		if (!document_index(json_member(json, "id"), UINT32_MAX, &id) ||
		    table_find(&reader->nodes, &id))
			return error_set(err, "nodes[%zu] has no ID of its own", i);
		((struct node *)table_insert(&reader->nodes, &id, NULL))->json = json;
	}
	for (size_t i = 0; i < reader->nodes.len; i++) {
		if (link_node(reader, table_at(&reader->nodes, i), err) < 0)
			return -1;
	}
	return 0;
}

/* `parse (lib.js)`, as in a recording. Only its line tells one nameless function from another. */
static uint32_t frame_of(struct importer *importer, struct json_value call)
{
	struct span name = span_of(json_text(json_member(call, "functionName")));
	AUTO_FREE char *path = script_path(json_text(json_member(call, "url")));
	struct frame frame = {
		.name = importer_string(importer, name.size ? name : span_of(FRAME_NAME_ANONYMOUS))
	};
	uint32_t line;

	if (*path) {
		frame.kind = importer_kind(importer, FRAME_JAVASCRIPT);
		frame.file = importer_string(importer, span_of(path));
		frame.flags = FRAME_SHOW_SOURCE;
		/* V8 counts lines from 0. */
		if ((!name.size || importer->options->show_lines) &&
		    document_index(json_member(call, "lineNumber"), UINT32_MAX, &line))
			frame.line = line + 1;
	}
	return profile_add_frame(importer->profile, &frame);
}

/* Gives `node` and its callers their stacks. The file may list a child before its parent. */
static int make_stack(struct reader *reader, struct node *node, struct error *err)
{
	AUTO_ARRAY ARRAY(struct node *) path = { 0 };
	uint32_t stack;

	for (; node && !node->has_stack;
	     node = node->parent ? table_at(&reader->nodes, node->parent - 1) : NULL) {
		if (path.len > reader->nodes.len)
			return error_set(err, "node %u is among its own callers", node->id);
		array_push(&path, node);
	}
	for (stack = node ? node->stack : 0; path.len;) {
		struct json_value call;

		node = path.items[--path.len];
		call = json_member(node->json, "callFrame");
		if (node->parent ||
		    strcmp(json_text(json_member(call, "functionName")), "(root)") != 0)
			stack = profile_add_stack(reader->importer->profile, stack,
						  frame_of(reader->importer, call));
		node->stack = stack;
		node->has_stack = true;
	}
	return 0;
}

/* Without a list of samples, each node has a count. */
static void add_hit_counts(const struct reader *reader)
{
	for (size_t i = 0; i < reader->nodes.len; i++) {
		const struct node *node = table_at(&reader->nodes, i);
		double count = json_number(json_member(node->json, "hitCount"));

		if (document_is_amount(count) && count > 0)
			profile_add(reader->importer->profile,
				    (struct sample_key){ .stack = node->stack }, &count);
	}
}

static int compare_ticks(const void *left, const void *right)
{
	const struct tick *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

/* A sample lasts until the next. V8 writes some out of order, with a negative step. */
static int add_samples(const struct reader *reader, struct error *err)
{
	struct json_value samples = json_member(reader->root, "samples");
	struct json_value steps = json_member(reader->root, "timeDeltas");
	struct profile *profile = reader->importer->profile;
	AUTO_ARRAY ARRAY(struct tick) ticks = { 0 };
	double time = 0, last_step = 0;
	double end = json_number(json_member(reader->root, "endTime")) -
		     json_number(json_member(reader->root, "startTime"));

	for (size_t i = 0; i < json_length(samples); i++) {
		const struct node *node = find_node(reader, json_item(samples, i));

		time += json_length(steps) ? json_number(json_item(steps, i)) : 0;
		if (!node || !(fabs(time) < 1e15))
			return error_set(err, "samples[%zu] has no %s", i, node ? "time" : "node");
		array_push(&ticks, (struct tick){ time, i, node->stack });
	}
	array_sort(&ticks, compare_ticks);
	if (json_length(steps)) {
		profile_set_value_type(profile, 1, "wall", "microseconds");
		profile->shown = 1;
	}
	if (end > 0 && end < 1e15)
		profile->info.duration_ns = (uint64_t)(end * 1000);
	for (size_t i = 0; i < ticks.len; i++) {
		const struct tick *tick = &ticks.items[i];

		if (i + 1 < ticks.len)
			last_step = tick[1].time - tick->time;
		else if (end > tick->time && end < 1e15)
			last_step = end - tick->time;
		profile_add(profile, (struct sample_key){ .stack = tick->stack },
			    (double[]){ 1, last_step });
	}
	return 0;
}

static int read_cpuprofile(struct importer *importer, struct error *err)
{
	AUTO_PTR(json_document)
	struct json_document *document = document_read_json(importer->lines.source, err);
	AUTO(reader_deinit) struct reader reader = { importer, .nodes = TABLE_OF(struct node, id) };

	if (!document)
		return -1;
	reader.root = json_root(document);
	/* The inspector's reply to Profiler.stop, saved whole. */
	if (json_member(reader.root, "profile").object)
		reader.root = json_member(reader.root, "profile");
	if (read_nodes(&reader, err) < 0)
		return -1;
	for (size_t i = 0; i < reader.nodes.len; i++) {
		if (make_stack(&reader, table_at(&reader.nodes, i), err) < 0)
			return -1;
	}
	if (json_length(json_member(reader.root, "samples")))
		return add_samples(&reader, err);
	add_hit_counts(&reader);
	return 0;
}

const struct import_format import_cpuprofile = { "cpuprofile", NULL, read_cpuprofile };
