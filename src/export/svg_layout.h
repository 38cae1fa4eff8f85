/* Where the frames of an SVG go. */
#pragma once

#include "export/graph_options.h"
#include "profile/call_tree.h"

enum {
	SVG_MARGIN = 10, /* left and right, in pixels */
};

/* A frame to draw. Its edge and size are in the profile's unit. */
struct svg_box {
	const struct call_node *node;
	double start;
	double size;
};

/* One flame graph, with its boxes in preorder. */
struct svg_panel {
	ARRAY(struct svg_box) boxes;
	uint32_t rows;
};

struct svg_layout {
	struct call_tree tree;
	double full; /* the value that spans the image */
	struct svg_panel main;
	/* In a differential graph, the call paths that have no width left, at their old sizes. */
	struct svg_panel vanished;
	double vanished_full; /* more than `full` only where they would not fit */
	double largest_change;
	bool omitted; /* some frames are too narrow to draw */
};

struct svg_layout svg_layout_make(const struct profile *profile,
				  const struct graph_options *options);
void svg_layout_deinit(struct svg_layout *layout);
