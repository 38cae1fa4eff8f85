#include "tui/calls_view.h"

void calls_view_deinit(struct calls_view *view)
{
	array_for_each(mark, &view->trail)
		function_mark_deinit(mark);
	array_deinit(&view->trail);
	rows_deinit(&view->rows);
	*view = (struct calls_view){ 0 };
}

static void list_neighbours(struct calls_view *view, const struct model *model, uint32_t function)
{
	AUTO_FREE bool *chosen = xcalloc(model->index.functions.len, sizeof(*chosen));
	AUTO_ARRAY function_costs others = { 0 };
	function_costs *items = &view->rows.items;
	struct function_cost own;

	chosen[function] = true;
	own = function_index_neighbours(&model->index, model->value, chosen, FUNCTION_CALLERS,
					&others);
	own.function = function;
	for (size_t i = others.len; i--;)
		array_push(items, others.items[i]);
	view->center = items->len;
	array_push(items, own);
	function_index_neighbours(&model->index, model->value, chosen, FUNCTION_CALLEES, &others);
	array_for_each(callee, &others)
		array_push(items, *callee);
}

void calls_view_update(struct calls_view *view, const struct model *model)
{
	struct rows *rows = &view->rows;
	uint32_t function =
		view->trail.len ? function_mark_find(&view->trail.items[view->trail.len - 1], model)
				: NO_FUNCTION;

	rows->items.len = view->center = 0;
	if (function != NO_FUNCTION)
		list_neighbours(view, model, function);
	rows->cursor = view->center;
	if (view->side < 0)
		rows_seek_chosen(rows, model, 0, view->center);
	else if (view->side > 0)
		rows_seek_chosen(rows, model, view->center + 1, rows->items.len);
}

static void show_last(struct calls_view *view, const struct model *model)
{
	view->side = 0;
	view->must_center = true;
	calls_view_update(view, model);
}

void calls_view_enter(struct calls_view *view, const struct model *model, uint32_t function)
{
	struct function_mark mark = { 0 };

	function_mark_set(&mark, model, function);
	array_push(&view->trail, mark);
	show_last(view, model);
}

bool calls_view_back(struct calls_view *view, const struct model *model)
{
	if (view->trail.len)
		function_mark_deinit(&view->trail.items[--view->trail.len]);
	show_last(view, model);
	return view->trail.len > 0;
}

void calls_view_key(struct calls_view *view, const struct model *model, int key)
{
	struct rows *rows = &view->rows;

	if (rows_move(rows, model, key))
		view->side = COMPARE(rows->cursor, view->center);
	else if ((key == SCREEN_KEY_ENTER || key == SCREEN_KEY_RIGHT) &&
		 rows->cursor != view->center)
		calls_view_enter(view, model, rows_function(rows));
}

static void draw_row(const struct calls_view *view, const struct model *model,
		     struct screen *screen, struct screen_area line, size_t index)
{
	const struct function_cost *cost = &view->rows.items.items[index];
	const struct function_cost *own = &view->rows.items.items[view->center];
	const struct function *function = model_function(model, cost->function);
	bool is_own = index == view->center;
	AUTO_FREE char *name =
		is_own ? xasprintf("%s  (self %s)", function->name,
				   rows_percent(model_percent(model, own->self)).text)
		       : xasprintf("  %s %s", index < view->center ? "from " : "calls",
				   function->name);
	struct short_text texts[] = {
		rows_percent(own->total > 0 ? 100 * cost->total / own->total : 0),
		rows_percent(model_percent(model, cost->total)),
		model_amount(model, cost->total, false),
		model_owner(model, cost->function),
	};
	const struct row_cells cells = { { texts[0].text, texts[1].text, texts[2].text },
					 name,
					 function->module,
					 texts[3].text };
	enum screen_style style = index == view->rows.cursor ? SCREEN_SELECTED
				  : is_own		     ? SCREEN_BOLD
							     : SCREEN_PLAIN;

	rows_draw_line(screen, model, line.top, line.width, &cells, style, style);
}

void calls_view_draw(struct calls_view *view, const struct model *model, struct screen *screen,
		     struct screen_area area)
{
	static const struct row_cells headings = {
		{ "Of it", "Of all", "Amount" }, "Callers and callees", "Module", "Process"
	};
	struct rows *rows = &view->rows;
	size_t half = MAX(area.height - 1, 0) / 2;

	rows_draw_line(screen, model, area.top, area.width, &headings, SCREEN_BOLD, SCREEN_BOLD);
	if (view->must_center)
		rows->top = view->center - MIN(view->center, half);
	view->must_center = false;
	rows_scroll(rows, area.height - 1);
	for (size_t i = rows->top; i < rows->items.len && (int)(i - rows->top) + 1 < area.height;
	     i++) {
		struct screen_area line = { area.top + 1 + (int)(i - rows->top), 1, area.width };

		draw_row(view, model, screen, line, i);
	}
	if (!rows->items.len && view->trail.len && area.height > 1) {
		AUTO_FREE char *text = xasprintf("%s has no samples now",
						 view->trail.items[view->trail.len - 1].name);

		screen_set_style(screen, SCREEN_PLAIN);
		screen_put(screen, area.top + 1, 1, area.width - 1, text);
	}
}
