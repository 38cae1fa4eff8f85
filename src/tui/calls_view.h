/* One function, with its callers above it and its callees below, the largest nearest to it. */
#pragma once

#include "tui/rows.h"

/* All zeros shows nothing. */
struct calls_view {
	ARRAY(struct function_mark) trail; /* the functions visited; the last is shown */
	struct rows rows;
	size_t center; /* the function's own row */
	int side;      /* where the cursor is: below 0 among the callers, above 0 the callees */
	bool must_center;
};

void calls_view_deinit(struct calls_view *view);

void calls_view_enter(struct calls_view *view, const struct model *model, uint32_t function);
/* Returns to the function before. False if there was none, and the view is now empty. */
bool calls_view_back(struct calls_view *view, const struct model *model);

void calls_view_update(struct calls_view *view, const struct model *model);
void calls_view_key(struct calls_view *view, const struct model *model, int key);
void calls_view_draw(struct calls_view *view, const struct model *model, struct screen *screen,
		     struct screen_area area);
