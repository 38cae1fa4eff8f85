/* A flame graph in character cells, with a cursor. */
#pragma once

#include "profile/call_tree.h"
#include "tui/model.h"
#include "tui/screen.h"

/* A node by the names from the root to it, which stays valid from one profile to the next. */
struct flame_path {
	ARRAY(char *) names;
};

/* All zeros is a view that has no tree yet. */
struct flame_view {
	struct call_tree tree; /* made when it is first needed */
	uint32_t zoom;	       /* the node that fills the width */
	uint32_t cursor;
	struct flame_path zoom_path;
	struct flame_path cursor_path;
	uint32_t first_depth; /* the one nearest to the root that is on the screen */
	int width;	      /* of the screen, when it was last drawn */
	bool root_on_top;
};

void flame_view_deinit(struct flame_view *view);
/* Call when the model has changed. */
void flame_view_forget_tree(struct flame_view *view);

/* Puts the cursor on the widest frame of `function`. */
void flame_view_seek(struct flame_view *view, const struct model *model, uint32_t function);
/* The function under the cursor, or NO_FUNCTION. */
uint32_t flame_view_function(struct flame_view *view, const struct model *model);
/* Zooms out by one step. False if the whole graph was shown already. */
bool flame_view_back(struct flame_view *view, const struct model *model);

/* Frames whose name holds `search` are highlighted, unless it is empty. */
void flame_view_key(struct flame_view *view, const struct model *model, const char *search,
		    int key);
void flame_view_draw(struct flame_view *view, const struct model *model, const char *search,
		     struct screen *screen, struct screen_area area);
