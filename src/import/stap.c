/*
 * SystemTap's backtraces: frames from the leaf up, then the count on a line of its own.
 *
 *	0xffffffff8103ce3b : native_safe_halt+0xb/0x10 [kernel]
 *	0x7f3a2c2e5f70 : 0x7f3a2c2e5f70 [/usr/lib/libfoo.so+0xe5f70/0x1b5000]
 *	0x4005b1 : 0x4005b1
 */
#include "import/importer.h"
#include "import/symbol.h"

struct stap_frame {
	struct span address, symbol, module;
};

/* Removes `+0xOFFSET/0xSIZE`. */
static void cut_place(struct span *text)
{
	struct span rest = span_head(*text, text->size - span_count_back(*text, is_hex));

	if (span_cut_suffix(&rest, "/0x") && symbol_cut_offset(&rest))
		*text = rest;
	else
		symbol_cut_offset(text);
}

static bool split_frame(struct span line, struct stap_frame *frame)
{
	size_t bracket;

	/* A backtrace from a return probe starts with these two. */
	if (!span_cut_prefix(&line, "Returning from:"))
		span_cut_prefix(&line, "Returning to  :");
	frame->address = span_take_word(&line);
	if (!symbol_is_address(frame->address) || !span_is(span_take_word(&line), ":"))
		return false;
	frame->address = span_from(frame->address, strlen("0x"));
	span_cut_suffix(&line, " (inexact)");
	bracket = span_find_last(line, " [");
	frame->module = span_head(line, 0);
	if (bracket != SPAN_NOT_FOUND && span_cut_suffix(&line, "]")) {
		frame->module = span_from(line, bracket + 2);
		line.size = bracket;
	}
	frame->symbol = span_trim(line);
	cut_place(&frame->symbol);
	cut_place(&frame->module);
	return true;
}

static unsigned vote(struct span line)
{
	struct stap_frame frame;

	return split_frame(line, &frame) ? 16 : 0;
}

static uint32_t frame_of(struct importer *importer, const struct stap_frame *frame)
{
	bool kernel = span_is(frame->module, "kernel") ||
		      symbol_is_kernel_address(span_hex_value(frame->address));
	enum frame_kind kind = kernel ? FRAME_KERNEL : symbol_kind_of_module(frame->module);

	if (!frame->symbol.size || symbol_is_address(frame->symbol))
		return importer_unnamed_frame(importer, frame->address, kind, frame->module);
	return importer_frame(importer, frame->symbol, kind, frame->module);
}

static int read_stap(struct importer *importer, UNUSED struct error *err)
{
	uint64_t first_line = 0;
	struct stap_frame frame;
	struct span line;
	double count;

	while (lines_next(&importer->lines, &line)) {
		if (!line.size || span_starts(line, "WARNING:"))
			continue;
		if (split_frame(line, &frame)) {
			first_line = importer->frames.len ? first_line : importer->lines.number;
			importer_push(importer, frame_of(importer, &frame));
		} else if (span_to_count(span_trim(line), &count)) {
			importer_add(importer, 0, &count);
		} else {
			importer_skip_line(importer);
		}
	}
	importer_skip_lines(importer, first_line, importer->frames.len);
	return 0;
}

const struct import_format import_stap = { "stap", vote, read_stap };
