/*
 * A profile's stacks merged into the tree that a flame graph draws.
 *
 * Nodes lie in preorder with siblings in name order, and node 0 is the root, which has no frame.
 * The children of node `n` are visited by
 *
 *	for (uint32_t child = n + 1; child < nodes[n].end; child = nodes[child].end)
 */
#pragma once

#include "profile/profile.h"

struct call_weight {
	double value;	 /* the profile's shown value; "after" in a differential profile */
	double before;	 /* in a differential profile */
	double blocked;	 /* the part of `value` in stacks that end in [blocked] */
	double runnable; /* and in [runnable] */
};

struct call_node {
	uint32_t frame;
	uint32_t parent;
	uint32_t depth;
	uint32_t end; /* the index after its last descendant */
	double start; /* its left edge, from 0 to the root's value; self comes before children */
	double self;  /* the part of `total.value` in stacks that end here */
	struct call_weight total;
};

struct call_tree_options {
	bool leaf_first; /* merge from the leaves: a node's children are its callers */
	bool in_order;	 /* keep the samples' order, and merge only neighbours */
	/*
	 * Leave out nodes whose value is less. The others keep their places and totals, and the
	 * tree stays small however large the profile is.
	 */
	double min_value;
};

struct call_tree {
	ARRAY(struct call_node) nodes;
	bool pruned; /* `min_value` left something out */
};

struct call_tree call_tree_make(const struct profile *profile, struct call_tree_options options);
void call_tree_deinit(struct call_tree *tree);

/* What a sample adds to a tree. A negative value, which has no width, counts as 0. */
struct call_weight call_weight_of(const struct profile *profile, const struct sample *sample);
/* The frame's kind. Where the input gave none, the kind that a name such as [blocked] implies. */
enum frame_kind call_frame_kind(const struct profile *profile, uint32_t frame);
