#include "export/text_table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define GAP "  "
#define ELLIPSIS "..."

enum {
	/* Off a terminal, a longer name pushes its own module aside, and not every row's. */
	USUAL_NAME_WIDTH = 60,
	LEAST_NAME_WIDTH = 20,
	MOST_MODULE_WIDTH = 24,
};

void text_table_deinit(struct text_table *table)
{
	array_for_each(row, &table->rows)
		free(row->figures);
	array_deinit(&table->rows);
}

void text_table_add(struct text_table *table, const char *function, const char *module,
		    const char *figures, ...)
{
	struct text_row row = { NULL, function, module };
	va_list args;

	va_start(args, figures);
	row.figures = xvasprintf(figures, args);
	va_end(args);
	array_push(&table->rows, row);
}

/* wcwidth() would need a UTF-8 locale to be installed and chosen. */
static size_t code_width(uint32_t code)
{
	static const uint32_t wide[][2] = {
		{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf },	  { 0xac00, 0xd7a3 },
		{ 0xf900, 0xfaff }, { 0xfe30, 0xfe6f },	  { 0xff00, 0xff60 },
		{ 0xffe0, 0xffe6 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wide) && code >= wide[i][0]; i++) {
		if (code <= wide[i][1])
			return 2;
	}
	return code < 0x300 || code > 0x36f;
}

/* The size of the longest prefix within `room` cells. `width` gets the cells that it takes. */
static size_t fitting_prefix(const char *text, size_t room, size_t *width)
{
	size_t at = 0;

	for (*width = 0; text[at];) {
		uint32_t code;
		size_t length = text_decode(text + at, strnlen(text + at, 4), &code);

		if (*width + code_width(code) > room)
			break;
		*width += code_width(code);
		at += length;
	}
	return at;
}

size_t text_width(const char *text)
{
	size_t width;

	fitting_prefix(text, SIZE_MAX, &width);
	return width;
}

/* Keeps both ends, since names often share a long prefix. Returns the cells used. */
static size_t write_cut(struct writer *out, const char *text, size_t room)
{
	size_t whole = text_width(text), head, dropped, tail_room;

	if (whole <= room || room <= strlen(ELLIPSIS)) {
		writer_bytes(out, text, fitting_prefix(text, room, &head));
		return head;
	}
	writer_bytes(out, text, fitting_prefix(text, (room - strlen(ELLIPSIS)) / 2, &head));
	writer_string(out, ELLIPSIS);
	tail_room = room - strlen(ELLIPSIS) - head;
	/* A wide character that straddles the cut goes too. */
	fitting_prefix(text, whole - tail_room, &dropped);
	writer_string(out,
		      text + fitting_prefix(text, whole - tail_room + (dropped < whole - tail_room),
					    &dropped));
	return head + strlen(ELLIPSIS) + whole - dropped;
}

void text_write_wrapped(struct writer *out, const char *text, unsigned columns)
{
	do {
		size_t width, size = fitting_prefix(text, columns > 1 ? columns : SIZE_MAX, &width);
		const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;

		if (space && space > text)
			size = space - text;
		text_write_clean(out, text, size);
		writer_char(out, '\n');
		text += size + (text[size] == ' ');
	} while (*text);
}

struct layout {
	size_t name;   /* cells to pad names to */
	size_t module; /* 0 for no such column */
};

static struct layout lay_out(const struct text_table *table, size_t columns)
{
	struct layout layout = { 0 };
	size_t figures = 0, room;

	array_for_each(row, &table->rows) {
		figures = MAX(figures, text_width(row->figures));
		layout.name = MAX(layout.name, text_width(row->function));
		if (row != table->rows.items && *row->module)
			layout.module =
				MAX(layout.module, MAX(text_width(row->module), strlen("Module")));
	}
	if (!columns)
		return (struct layout){ MIN(layout.name, USUAL_NAME_WIDTH), layout.module };
	room = columns - MIN(columns, figures + strlen(GAP));
	if (layout.name + layout.module > room)
		layout.module = MIN(layout.module, MIN(MOST_MODULE_WIDTH, room / 3));
	if (room < MIN(layout.name, LEAST_NAME_WIDTH) + layout.module)
		layout.module = 0;
	layout.name = MIN(layout.name, room - layout.module);
	return layout;
}

void text_table_write(const struct text_table *table, unsigned columns, struct writer *out)
{
	struct layout layout = lay_out(table, columns);
	size_t limit = columns ?: SIZE_MAX;

	array_for_each(row, &table->rows) {
		size_t room = limit - write_cut(out, row->figures, limit);
		size_t used = write_cut(out, row->function,
					columns && layout.module ? layout.name : room);

		if (layout.module && *row->module) {
			writer_printf(out, "%*s" GAP, (int)(layout.name - MIN(used, layout.name)),
				      "");
			write_cut(out, row->module, layout.module);
		}
		writer_char(out, '\n');
	}
}
