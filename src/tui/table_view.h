/* The table of hot functions. */
#pragma once

#include "tui/rows.h"

enum table_order {
	ORDER_SELF,
	ORDER_TOTAL,
	ORDER_FUNCTION,
	ORDER_MODULE,
	ORDER_PROCESS,
	ORDER_COUNT,
};

struct table_view {
	struct rows rows;
	enum table_order order;
};

/* Lists the functions whose name, module or process holds `filter`, whatever the case. */
void table_view_update(struct table_view *view, const struct model *model, const char *filter);
void table_view_key(struct table_view *view, const struct model *model, int key);
void table_view_draw(struct table_view *view, const struct model *model, struct screen *screen,
		     struct screen_area area);

/* The first `limit` functions by self, as plain text. */
void table_write_plain(struct writer *out, const struct model *model, size_t limit);
