#include "tui/table_view.h"

#include "base/text.h"

/* Self percentages from which a figure is coloured. */
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

struct sorting {
	const struct model *model;
	enum table_order order;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct function_cost *a = left, *b = right;
	const struct sorting *sorting = context;
	const struct model *model = sorting->model;
	const struct function *first = model_function(model, a->function);
	const struct function *second = model_function(model, b->function);
	int order = 0;

	if (sorting->order == ORDER_TOTAL)
		order = COMPARE(b->total, a->total);
	else if (sorting->order == ORDER_FUNCTION)
		order = strcasecmp(first->name, second->name);
	else if (sorting->order == ORDER_MODULE)
		order = strcmp(first->module, second->module);
	else if (sorting->order == ORDER_PROCESS)
		order = strcmp(model->owners[a->function].process,
			       model->owners[b->function].process);
	if (!order)
		order = a->self != b->self ? COMPARE(b->self, a->self)
					   : COMPARE(b->total, a->total);
	return order ? order : strcmp(first->name, second->name);
}

static void sort_rows(struct table_view *view, const struct model *model)
{
	struct rows *rows = &view->rows;

	if (rows->items.len)
		qsort_r(rows->items.items, rows->items.len, sizeof(*rows->items.items),
			compare_rows, &(struct sorting){ model, view->order });
	if (!rows_seek_chosen(rows, model, 0, rows->items.len))
		rows->cursor = 0;
}

void table_view_update(struct table_view *view, const struct model *model, const char *filter)
{
	view->rows.items.len = 0;
	array_for_each(cost, &model->costs) {
		const struct function *function = model_function(model, cost->function);

		if (strcasestr(function->name, filter) || strcasestr(function->module, filter) ||
		    strcasestr(model->owners[cost->function].process, filter))
			array_push(&view->rows.items, *cost);
	}
	sort_rows(view, model);
}

static bool has_column(const struct model *model, enum table_order order)
{
	return (order != ORDER_MODULE || model->has_modules) &&
	       (order != ORDER_PROCESS || model->has_processes);
}

void table_view_key(struct table_view *view, const struct model *model, int key)
{
	if (key == 's') {
		do {
			view->order = (view->order + 1) % ORDER_COUNT;
		} while (!has_column(model, view->order));
		function_mark_deinit(&view->rows.chosen);
		sort_rows(view, model);
	} else if (rows_move(&view->rows, model, key) && view->rows.cursor == 0) {
		/* The first row stays the first, whichever function takes its place. */
		function_mark_deinit(&view->rows.chosen);
	}
}

static const char *amount_heading(const struct model *model)
{
	struct amount_unit unit = amount_unit_of(model->profile, model->value, model->graph);

	if (unit.style != AMOUNT_COUNT)
		return unit.style == AMOUNT_TIME ? "Time" : "Bytes";
	return strcmp(unit.name, "samples") == 0 ? "Samples" : "Count";
}

static void draw_headings(const struct table_view *view, const struct model *model,
			  struct screen *screen, struct screen_area area)
{
	const struct row_cells cells = {
		{ view->order == ORDER_SELF ? "*Self" : "Self",
		  view->order == ORDER_TOTAL ? "*Total" : "Total", amount_heading(model) },
		view->order == ORDER_FUNCTION ? "*Function" : "Function",
		view->order == ORDER_MODULE ? "*Module" : "Module",
		view->order == ORDER_PROCESS ? "*Process" : "Process",
	};

	rows_draw_line(screen, model, area.top, area.width, &cells, SCREEN_BOLD, SCREEN_BOLD);
}

void table_view_draw(struct table_view *view, const struct model *model, struct screen *screen,
		     struct screen_area area)
{
	struct rows *rows = &view->rows;

	draw_headings(view, model, screen, area);
	rows_scroll(rows, area.height - 1);
	for (size_t i = rows->top; i < rows->items.len && (int)(i - rows->top) + 1 < area.height;
	     i++) {
		const struct function_cost *cost = &rows->items.items[i];
		const struct function *function = model_function(model, cost->function);
		double self = model_percent(model, cost->self);
		struct short_text texts[] = {
			rows_percent(self),
			rows_percent(model_percent(model, cost->total)),
			model_amount(model, view->order == ORDER_TOTAL ? cost->total : cost->self,
				     false),
			model_owner(model, cost->function),
		};
		const struct row_cells cells = { { texts[0].text, texts[1].text, texts[2].text },
						 function->name,
						 function->module,
						 texts[3].text };
		enum screen_style heat = self >= HOT_PERCENT	? SCREEN_HOT
					 : self >= WARM_PERCENT ? SCREEN_WARM
								: SCREEN_PLAIN;
		bool selected = i == rows->cursor;

		rows_draw_line(screen, model, area.top + 1 + (int)(i - rows->top), area.width,
			       &cells, selected ? SCREEN_SELECTED : SCREEN_PLAIN,
			       selected ? SCREEN_SELECTED : heat);
	}
}

void table_write_plain(struct writer *out, const struct model *model, size_t limit)
{
	static const char format[] = "%8s %8s %11s  %-20s  %-20s  %s";

	model_write_title(out, model);
	writer_char(out, '\n');
	writer_printf(out, format, "Self", "Total", amount_heading(model), "Process", "Module",
		      "Function\n");
	for (size_t i = 0; i < MIN(limit, model->costs.len); i++) {
		const struct function_cost *cost = &model->costs.items[i];
		const struct function *function = model_function(model, cost->function);
		struct short_text owner = model_owner(model, cost->function);
		AUTO(writer_deinit) struct writer line = { 0 };

		writer_printf(&line, format, rows_percent(model_percent(model, cost->self)).text,
			      rows_percent(model_percent(model, cost->total)).text,
			      model_amount(model, cost->self, false).text,
			      *owner.text ? owner.text : "-",
			      *function->module ? function->module : "-", function->name);
		text_write_clean(out, line.data, line.len);
		writer_char(out, '\n');
	}
}
