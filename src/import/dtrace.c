/*
 * DTrace's aggregations by stack: frames from the leaf up, then the count on a line of its own.
 * bcc's tools print the same layout, with the process after the frames.
 */
#include "base/text.h"
#include "import/importer.h"
#include "import/symbol.h"

enum {
	KEY_INDENT = 2
};

struct dtrace_reader {
	struct importer *importer;
	uint32_t key;	     /* a frame for what came before the stack in the aggregation's key */
	uint64_t first_line; /* of the stack being read */
	uint64_t line_count;
	bool is_sure; /* one of its lines can only be a frame */
};

static bool is_sure_frame(struct span text)
{
	return span_has(text, "`") || symbol_is_address(text) || symbol_cut_offset(&text);
}

/* `  8  35077   :tick-60s` */
static bool is_probe_line(struct span line)
{
	struct span cpu = span_take_word(&line), id = span_take_word(&line);

	return span_is_all(cpu, is_digit) && span_is_all(id, is_digit) && span_has(line, ":");
}

static unsigned vote(struct span line)
{
	struct span text = span_trim(line), last = span_from(line, span_find_last(line, " ") + 1);

	if (span_is_all(text, is_digit))
		return is_space(line.data[0]) ? 4 : 0;
	if (span_starts(text, "- ") && span_ends(text, ")"))
		return 8;
	return is_sure_frame(text) && text_is_clean(text.data, text.size) &&
			       !span_is_all(last, is_digit)
		       ? 4
		       : 0;
}

static enum frame_kind kind_of(struct span module)
{
	if (span_is(module, "unix") || span_is(module, "genunix") || span_is(module, "kernel") ||
	    span_is(module, "mach_kernel") || span_starts(module, "kernel."))
		return FRAME_KERNEL;
	return symbol_kind_of_module(module);
}

/* The module stays in the name, and only methods lose their parameters, as in stackcollapse.pl. */
static uint32_t frame_of(struct importer *importer, struct span name, struct span module)
{
	if (span_has(name, "::"))
		name = symbol_without_parameters(name);
	return importer_frame(importer, name, kind_of(module), module);
}

static void add_frames(struct dtrace_reader *reader, struct span text)
{
	struct importer *importer = reader->importer;
	size_t tick = span_find(text, "`");
	struct span module = span_head(text, tick == SPAN_NOT_FOUND ? 0 : tick), inner;

	if (!reader->line_count++)
		reader->first_line = importer->lines.number;
	reader->is_sure |= is_sure_frame(text);
	symbol_cut_offset(&text);
	while (symbol_cut_inlined(&text, &inner))
		importer_push(importer,
			      importer_inlined(importer, frame_of(importer, inner, module)));
	importer_push(importer, frame_of(importer, text, module));
}

static void set_key(struct dtrace_reader *reader, struct span text)
{
	reader->key = importer_frame(reader->importer, span_trim(text), FRAME_GROUP, span_of(""));
}

static void forget_stack(struct dtrace_reader *reader)
{
	reader->importer->frames.len = 0;
	*reader = (struct dtrace_reader){ .importer = reader->importer };
}

static void end_stack(struct dtrace_reader *reader, double count)
{
	if (reader->key)
		importer_push(reader->importer, reader->key);
	importer_add(reader->importer, 0, &count);
	forget_stack(reader);
}

/* Where the stack is empty, the count follows the key on its line. */
static void read_key(struct dtrace_reader *reader, struct span text)
{
	size_t gap = span_find_last(text, "  ");
	double count;

	if (gap != SPAN_NOT_FOUND && span_to_count(span_from(text, gap + 2), &count)) {
		set_key(reader, span_head(text, gap));
		end_stack(reader, count);
	} else {
		set_key(reader, text);
	}
}

static void read_line(struct dtrace_reader *reader, struct span line)
{
	struct importer *importer = reader->importer;
	struct span text = span_trim(line);
	size_t indent = line.size - text.size;
	double count;

	if (span_to_count(text, &count) && (indent || reader->line_count)) {
		end_stack(reader, count);
	} else if (span_cut_prefix(&text, "- ")) {
		symbol_cut_module(&text);
		set_key(reader, text);
	} else if (is_probe_line(line) || span_ends(line, "FUNCTION:NAME") || span_is(text, "--")) {
		return;
	} else if (is_sure_frame(text) || indent > KEY_INDENT || (indent && reader->line_count)) {
		add_frames(reader, text);
	} else if (indent) {
		read_key(reader, text);
	} else if (importer->profile->samples.len || reader->is_sure) {
		importer_skip_line(importer);
	}
}

static int read_dtrace(struct importer *importer, UNUSED struct error *err)
{
	struct dtrace_reader reader = { .importer = importer };
	struct span line;

	while (lines_next(&importer->lines, &line)) {
		if (line.size)
			read_line(&reader, line);
		else if (!reader.is_sure && !importer->profile->samples.len)
			forget_stack(&reader); /* it was a banner */
	}
	importer_skip_lines(importer, reader.first_line, reader.line_count);
	if (!importer->profile->samples.len && !importer->bad_lines && importer->lines.number)
		importer_skip_lines(importer, 1, 1);
	return 0;
}

const struct import_format import_dtrace = { "dtrace", vote, read_dtrace };
