#include "export/svg/frames.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "export/style/caption.h"
#include "profile/frame_text.h"

enum {
	TEXT_INSET = 3,
};

/* svg.js fits text by the same rule when it zooms. */
static int cells_of(uint32_t code)
{
	return code >= 0x1100 ? 2 : 1;
}

void svg_write_fitted(struct writer *out, const char *text, double room)
{
	size_t size = strlen(text), kept = 0;
	AUTO_FREE char *start = NULL;
	int cells = 0;

	if (room < 3)
		return;
	for (size_t at = 0; at < size && cells <= room;) {
		uint32_t code;

		at += text_decode(text + at, size - at, &code);
		cells += cells_of(code);
		if (cells + 1.5 <= room)
			kept = at;
	}
	if (cells <= room) {
		text_write_xml(out, text);
		return;
	}
	start = xstrndup(text, kept);
	text_write_xml(out, start);
	writer_string(out, "…");
}

/* The length of `com.app.` in `com.app.Grid.area`, or 0. svg.js has the same rule. */
static size_t package_length(const char *name)
{
	const char *at = name;
	int parts = 0;

	for (; islower((unsigned char)*at); parts++) {
		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		if (*at++ != '.')
			return 0;
	}
	return parts >= 2 && isupper((unsigned char)*at) ? at - name : 0;
}

/* A name that has no room loses its package first. */
static void write_label(struct writer *out, const char *name, double room)
{
	size_t package = (double)strlen(name) > room ? package_length(name) : 0;
	AUTO_FREE char *shorter = package ? xasprintf("…%s", name + package) : NULL;

	svg_write_fitted(out, shorter ?: name, room);
}

/* The characters that fit in a frame. */
static double room_in(const struct svg *svg, double width)
{
	return (width - TEXT_INSET) / (svg->options->font_size * svg->options->font_width);
}

static void state_shares(const struct call_weight *total, double shares[PALETTE_STATE_COUNT])
{
	shares[PALETTE_BLOCKED] = total->blocked / total->value;
	shares[PALETTE_RUNNABLE] = total->runnable / total->value;
	shares[PALETTE_RUNNING] = MAX(1 - shares[PALETTE_BLOCKED] - shares[PALETTE_RUNNABLE], 0);
}

static void describe_change(struct svg *svg, const struct call_weight *total)
{
	struct writer *text = &svg->scratch;

	if (total->before == 0) {
		writer_string(text, "; new");
		return;
	}
	writer_string(text, "; was ");
	amount_write(text, &svg->unit, total->before);
	writer_printf(text, ", %+.2f%%", 100 * (total->value / total->before - 1));
	if (svg->layout.shown.before_scale != 1)
		writer_printf(text, "; its share was %.2f%%",
			      100 * total->before / svg->layout.tree.nodes.items[0].total.before);
}

/* What follows the name in the tooltip: ` (12 samples, 3.40%)`, as flamegraph.pl has it. */
static void describe(struct svg *svg, const struct svg_box *box, bool vanished)
{
	const struct call_weight *total = &box->node->total;
	double whole = vanished ? svg->layout.tree.nodes.items[0].total.before : svg->layout.full;
	struct writer *text = &svg->scratch;
	double shares[PALETTE_STATE_COUNT];

	writer_string(text, " (");
	amount_write(text, &svg->unit, box->size);
	writer_printf(text, box->size == whole ? ", %.0f%%" : ", %.2f%%",
		      100 * (box->size / whole));
	if (vanished) {
		writer_string(text, total->value > 0 ? " of before, in callees that vanished"
						     : " of before; vanished");
	} else if (svg->coloring == SVG_BY_CHANGE) {
		describe_change(svg, total);
	} else if (svg->coloring == SVG_BY_STATE) {
		state_shares(total, shares);
		for (int state = 0; state < PALETTE_STATE_COUNT; state++) {
			if (shares[state] > 1e-9)
				writer_printf(text, "; %.1f%% %s", 100 * shares[state],
					      palette_state_name(state));
		}
	}
	writer_char(text, ')');
}

/* A frame whose time was in several states is split among their colours. */
static bool write_state_fill(struct svg *svg, const struct call_node *node, uint32_t *color)
{
	double shares[PALETTE_STATE_COUNT], edge = 0;

	state_shares(&node->total, shares);
	for (int state = 0; state < PALETTE_STATE_COUNT; state++) {
		*color = palette_frame_state_color(&svg->palette, node->frame, state);
		if (shares[state] > 0.999)
			return false;
	}
	writer_printf(svg->out, "<linearGradient id=\"s%td\">",
		      node - svg->layout.tree.nodes.items);
	for (int state = 0; state < PALETTE_STATE_COUNT; state++) {
		uint32_t part = palette_frame_state_color(&svg->palette, node->frame, state);

		for (int side = 0; side < 2 && shares[state] > 0; side++)
			writer_printf(svg->out, "<stop offset=\"%.3f\" stop-color=\"#%06x\"/>",
				      edge + side * shares[state], part);
		edge += shares[state];
	}
	writer_string(svg->out, "</linearGradient>");
	return true;
}

static uint32_t change_color(const struct svg *svg, const struct svg_comparison *comparison,
			     const struct call_node *node)
{
	return palette_change_color(&svg->palette, svg_change(comparison, node) /
							   (comparison->largest_change ?: 1));
}

static void write_rect(struct svg *svg, const struct call_node *node, bool vanished, double x,
		       double y, double width)
{
	bool split = false;
	uint32_t color;

	if (vanished)
		color = palette_change_color(&svg->palette, node->total.value > 0 ? 0 : -1);
	else if (svg->coloring == SVG_BY_CHANGE)
		color = change_color(svg, &svg->layout.shown, node);
	else if (svg->coloring == SVG_BY_STATE)
		split = write_state_fill(svg, node, &color);
	else
		color = palette_file_color(&svg->palette_file, &svg->palette, node->frame);
	writer_printf(svg->out,
		      "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%d\" rx=\"2\" ", x, y,
		      width, MAX((int)svg->options->frame_height - 1, 1));
	if (room_in(svg, width) >= 3)
		writer_string(svg->out, "class=\"named\" ");
	if (!vanished && svg_layout_has_two_comparisons(&svg->layout))
		writer_printf(svg->out, "data-other=\"#%06x\" ",
			      change_color(svg, &svg->layout.other, node));
	if (split)
		writer_printf(svg->out, "fill=\"url(#s%td)\"/>",
			      node - svg->layout.tree.nodes.items);
	else
		writer_printf(svg->out, "fill=\"#%06x\"/>", color);
}

static void write_attribute(struct writer *out, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	writer_printf(out, " %s=\"", name);
	text_write_xml(out, value);
	writer_char(out, '"');
}

static void write_markup(struct writer *out, const char *markup)
{
	if (!markup)
		return;
	writer_char(out, ' ');
	text_write_clean(out, markup, strlen(markup));
}

static const struct name_attr *attributes_of(struct svg *svg, uint32_t frame)
{
	svg->scratch.len = 0;
	frame_text_write(&svg->scratch, svg->profile, frame,
			 FRAME_TEXT_FOLDED | FRAME_TEXT_SUFFIXED);
	return name_attrs_find(&svg->name_attrs, writer_text(&svg->scratch));
}

/* The script zooms and searches by `data-at`: depth, left edge and size, unrounded. */
static void open_frame(struct svg *svg, const struct svg_box *box, bool vanished,
		       const char *const *attrs, const char *name)
{
	struct writer *out = svg->out;

	writer_printf(out, "<g data-at=\"%u %.15g %.15g\"", box->node->depth, box->start,
		      box->size);
	if (!vanished && box->node->depth >= svg->layout.main.rows - svg->layout.main.folded_rows)
		writer_string(out, " visibility=\"hidden\"");
	for (int key = 0; key < NAME_ATTR_G_EXTRA; key++)
		write_attribute(out, name_attr_key_name(key), attrs[key]);
	if (attrs[NAME_ATTR_TITLE])
		write_attribute(out, "data-name", name);
	write_markup(out, attrs[NAME_ATTR_G_EXTRA]);
	writer_string(out, "><title>");
	describe(svg, box, vanished);
	text_write_xml(out, attrs[NAME_ATTR_TITLE] ?: writer_text(&svg->scratch));
	writer_string(out, "</title>");
	if (attrs[NAME_ATTR_HREF]) {
		writer_string(out, "<a");
		write_attribute(out, "xlink:href", attrs[NAME_ATTR_HREF]);
		write_attribute(out, "target", attrs[NAME_ATTR_TARGET] ?: "_top");
		write_markup(out, attrs[NAME_ATTR_A_EXTRA]);
		writer_char(out, '>');
	}
}

static void write_frame(struct svg *svg, const struct svg_box *box, bool vanished, double y,
			double full)
{
	const struct graph_options *options = svg->options;
	const char *const *attrs = attributes_of(svg, box->node->frame)->values;
	double pixels = (double)options->width - 2 * SVG_MARGIN;
	double x = SVG_MARGIN + box->start / full * pixels, width = box->size / full * pixels;
	double room = room_in(svg, width);
	AUTO_FREE char *name = NULL;

	svg->scratch.len = 0;
	caption_write_frame(&svg->scratch, svg->profile, box->node->frame);
	name = xstrdup(writer_text(&svg->scratch));
	open_frame(svg, box, vanished, attrs, name);
	write_rect(svg, box->node, vanished, x, y, width);
	if (room >= 3) {
		writer_printf(svg->out, "<text x=\"%.2f\" y=\"%.1f\">", x + TEXT_INSET,
			      y + ((double)options->frame_height - 1) / 2 + options->font_size / 3);
		write_label(svg->out, name, room);
		writer_string(svg->out, "</text>");
	}
	writer_string(svg->out, attrs[NAME_ATTR_HREF] ? "</a></g>\n" : "</g>\n");
}

void svg_write_panel(struct svg *svg, const char *id, const struct svg_panel *panel, double top,
		     double full)
{
	if (!panel->boxes.len)
		return;
	writer_printf(svg->out, "<g id=\"%s\" class=\"panel\"", id);
	/* The panel is moved up as a whole, so that no frame's `y` is negative. */
	if (panel->folded_rows)
		writer_printf(svg->out, " transform=\"translate(0 -%.0f)\"",
			      (double)(panel->folded_rows * svg->options->frame_height));
	writer_string(svg->out, ">\n");
	array_for_each(box, &panel->boxes) {
		uint32_t depth = box->node->depth;
		uint32_t row = svg->options->inverted ? depth : panel->rows - 1 - depth;

		write_frame(svg, box, panel == &svg->layout.vanished,
			    top + (double)(row * svg->options->frame_height), full);
	}
	writer_string(svg->out, "</g>\n");
}
