/*
 * The tree is built in one of two ways, and neither ever holds a node that is left out.
 *
 * Root-first in name order, the profile's own stack table is nearly the answer: it is summed in
 * one pass, and then sorted and merged only below the nodes that are kept.
 *
 * Otherwise the samples are put in drawing order and swept from left to right, with one open node
 * at each depth.
 */
#include "profile/call_tree.h"

#include <string.h>

#include "profile/frame_order.h"

struct builder {
	const struct profile *profile;
	struct call_tree_options options;
	struct frame_order order;
	struct call_tree tree;
};

enum frame_kind call_frame_kind(const struct profile *profile, uint32_t id)
{
	const struct frame *frame = profile_frame(profile, id);

	if (frame->kind != FRAME_PLAIN)
		return frame->kind;
	return frame_kind_of_marker(profile_string(profile, frame->name),
				    intern_size(&profile->strings, frame->name));
}

struct call_weight call_weight_of(const struct profile *profile, const struct sample *sample)
{
	double value = MAX(sample->values[profile->shown], 0);
	enum frame_kind leaf =
		call_frame_kind(profile, profile_stack(profile, sample->key.stack)->frame);

	return (struct call_weight){
		.value = value,
		.before = profile->differential ? MAX(sample->values[0], 0) : 0,
		.blocked = leaf == FRAME_BLOCKED ? value : 0,
		.runnable = leaf == FRAME_RUNNABLE ? value : 0,
	};
}

static void add_weight(struct call_weight *sum, struct call_weight weight)
{
	sum->value += weight.value;
	sum->before += weight.before;
	sum->blocked += weight.blocked;
	sum->runnable += weight.runnable;
}

static bool is_empty(struct call_weight weight)
{
	return weight.value == 0 && weight.before == 0;
}

static bool keep(struct builder *builder, struct call_weight weight)
{
	if (is_empty(weight))
		return false;
	builder->tree.pruned |= weight.value < builder->options.min_value;
	return weight.value >= builder->options.min_value;
}

static uint32_t add_node(struct builder *builder, uint32_t parent, uint32_t rank, double start)
{
	struct call_tree *tree = &builder->tree;
	struct call_node node = {
		.frame = builder->order.frames[rank],
		.parent = parent,
		.depth = tree->nodes.len ? tree->nodes.items[parent].depth + 1 : 0,
		.start = start,
	};

	array_push(&tree->nodes, node);
	return tree->nodes.len - 1;
}

static uint32_t rank_of(const struct builder *builder, uint32_t stack)
{
	return builder->order.ranks[profile_stack(builder->profile, stack)->frame];
}

/* What is known of each of the profile's stacks. There may be millions. */
struct stack_sums {
	struct stack_sum {
		double value;
		uint32_t first_child;
		uint32_t next_sibling;
	} * stacks;
	struct call_weight *weights; /* only if some sample has more than a value */
};

static void stack_sums_deinit(struct stack_sums *sums)
{
	free(sums->stacks);
	free(sums->weights);
}

static struct stack_sums sum_stacks(const struct profile *profile)
{
	size_t count = profile->stacks.len;
	struct stack_sums sums = { .stacks = xcalloc(count, sizeof(*sums.stacks)) };

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		struct call_weight weight = call_weight_of(profile, sample);

		sums.stacks[sample->key.stack].value += weight.value;
		if (weight.before == 0 && weight.blocked == 0 && weight.runnable == 0)
			continue;
		if (!sums.weights)
			sums.weights = xcalloc(count, sizeof(*sums.weights));
		add_weight(&sums.weights[sample->key.stack], weight);
	}
	for (uint32_t id = count - 1; id > 0; id--) {
		uint32_t parent = profile_stack(profile, id)->parent;

		sums.stacks[parent].value += sums.stacks[id].value;
		sums.stacks[id].next_sibling = sums.stacks[parent].first_child;
		sums.stacks[parent].first_child = id;
		if (sums.weights)
			add_weight(&sums.weights[parent], sums.weights[id]);
	}
	return sums;
}

static struct call_weight weight_under(const struct stack_sums *sums, uint32_t stack)
{
	struct call_weight weight =
		sums->weights ? sums->weights[stack] : (struct call_weight){ 0 };

	weight.value = sums->stacks[stack].value;
	return weight;
}

/* A stack that waits to become part of a child of `parent`. */
struct pending {
	uint32_t parent;
	uint32_t rank;
	uint32_t stack;
};

typedef ARRAY(struct pending) pending_list;

/* Last name first, since the list is taken from its end. */
static int compare_pending(const void *left, const void *right)
{
	const struct pending *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(b->stack, a->stack);
}

/* Replaces the stacks from `first` on, which make up `node`, with their children. */
static double queue_children(const struct builder *builder, const struct stack_sums *sums,
			     pending_list *pending, size_t first, uint32_t node)
{
	size_t last = pending->len;
	double value = 0;

	for (size_t i = first; i < last; i++) {
		for (uint32_t child = sums->stacks[pending->items[i].stack].first_child; child;
		     child = sums->stacks[child].next_sibling) {
			array_push(pending,
				   (struct pending){ node, rank_of(builder, child), child });
			value += sums->stacks[child].value;
		}
	}
	memmove(pending->items + first, pending->items + last,
		(pending->len - last) * sizeof(*pending->items));
	pending->len -= last - first;
	qsort(pending->items + first, pending->len - first, sizeof(*pending->items),
	      compare_pending);
	return value;
}

static void build_from_roots(struct builder *builder)
{
	AUTO(stack_sums_deinit) struct stack_sums sums = sum_stacks(builder->profile);
	AUTO_ARRAY pending_list pending = { 0 };
	AUTO_ARRAY ARRAY(double) edges = { 0 }; /* by node: where its next child starts */
	struct call_tree *tree = &builder->tree;

	array_push(&pending, (struct pending){ 0 });
	while (pending.len) {
		struct pending next = pending.items[pending.len - 1];
		struct call_weight total = { 0 };
		size_t first = pending.len;
		double start = 0, self;
		uint32_t node;

		while (first && pending.items[first - 1].parent == next.parent &&
		       pending.items[first - 1].rank == next.rank)
			add_weight(&total, weight_under(&sums, pending.items[--first].stack));
		if (edges.len) {
			start = edges.items[next.parent];
			edges.items[next.parent] += total.value;
			if (!keep(builder, total)) {
				pending.len = first;
				continue;
			}
		}
		node = add_node(builder, next.parent, next.rank, start);
		self = total.value - queue_children(builder, &sums, &pending, first, node);
		tree->nodes.items[node].total = total;
		tree->nodes.items[node].self = MAX(self, 0);
		array_push(&edges, start + MAX(self, 0));
	}
	for (uint32_t node = tree->nodes.len; node-- > 0;) {
		struct call_node *child = &tree->nodes.items[node];
		struct call_node *parent = &tree->nodes.items[child->parent];

		child->end = MAX(child->end, node + 1);
		parent->end = MAX(parent->end, child->end);
	}
}

static int compare_leaf_first(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct profile *profile = builder->profile;
	uint32_t a = profile_sample(profile, *(const uint32_t *)left)->key.stack;
	uint32_t b = profile_sample(profile, *(const uint32_t *)right)->key.stack;

	while (a != b && rank_of(builder, a) == rank_of(builder, b)) {
		a = profile_stack(profile, a)->parent;
		b = profile_stack(profile, b)->parent;
	}
	return COMPARE(rank_of(builder, a), rank_of(builder, b));
}

/* Closes `open` and its ancestors, up to the one at `depth`, which it returns. */
static uint32_t close_nodes(struct builder *builder, uint32_t open, size_t depth)
{
	struct call_tree *tree = &builder->tree;

	while (tree->nodes.items[open].depth > depth) {
		struct call_node *node = &tree->nodes.items[open];

		add_weight(&tree->nodes.items[node->parent].total, node->total);
		if (!keep(builder, node->total))
			tree->nodes.len = open;
		node->end = tree->nodes.len;
		open = node->parent;
	}
	return open;
}

static void build_by_sweep(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	struct call_tree *tree = &builder->tree;
	AUTO_FREE uint32_t *samples = xcalloc(profile->samples.len + 1, sizeof(*samples));
	AUTO_ARRAY frame_list frames = { 0 };
	AUTO_ARRAY frame_list path = { 0 }; /* the ranks of the open nodes */
	uint32_t open = add_node(builder, 0, 0, 0);
	double edge = 0;

	for (size_t i = 0; i < profile->samples.len; i++)
		samples[i] = i;
	if (!builder->options.in_order)
		qsort_r(samples, profile->samples.len, sizeof(*samples), compare_leaf_first,
			builder);
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, samples[i]);
		struct call_weight weight = call_weight_of(profile, sample);

		if (is_empty(weight))
			continue;
		profile_stack_frames(profile, sample->key.stack, &frames);
		for (size_t depth = 0; depth < frames.len; depth++) {
			size_t at = builder->options.leaf_first ? frames.len - 1 - depth : depth;
			uint32_t rank = builder->order.ranks[frames.items[at]];

			if (depth < path.len && path.items[depth] == rank)
				continue;
			open = add_node(builder, close_nodes(builder, open, depth), rank, edge);
			path.len = depth;
			array_push(&path, rank);
		}
		open = close_nodes(builder, open, frames.len);
		path.len = frames.len;
		add_weight(&tree->nodes.items[open].total, weight);
		tree->nodes.items[open].self += weight.value;
		edge += weight.value;
	}
	close_nodes(builder, open, 0);
	tree->nodes.items[0].end = tree->nodes.len;
}

struct call_tree call_tree_make(const struct profile *profile, struct call_tree_options options)
{
	struct builder builder = { profile, options, frame_order_make(profile), { { 0 }, false } };

	if (options.leaf_first || options.in_order)
		build_by_sweep(&builder);
	else
		build_from_roots(&builder);
	frame_order_deinit(&builder.order);
	return builder.tree;
}

void call_tree_deinit(struct call_tree *tree)
{
	array_deinit(&tree->nodes);
}
