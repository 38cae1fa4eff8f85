/* Folded text: `root;...;leaf COUNT`, or `root;...;leaf BEFORE AFTER`. */
#include "base/writer.h"
#include "import/importer.h"
#include "import/symbol.h"

struct folded_reader {
	struct importer *importer;
	struct intern texts;	 /* frames as the input spells them */
	frame_list frame_of;	 /* by text ID */
	struct writer last_text; /* the last line's stack */
	ARRAY(size_t) ends;	 /* where its frames end */
	ARRAY(uint32_t) stacks;	 /* and the stack up to each */
};

static void folded_reader_deinit(struct folded_reader *reader)
{
	intern_deinit(&reader->texts);
	array_deinit(&reader->frame_of);
	writer_deinit(&reader->last_text);
	array_deinit(&reader->ends);
	array_deinit(&reader->stacks);
}

static bool is_in_count(char c)
{
	return is_digit(c) || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-';
}

/* Removes the count that ends the line, and the space before it. */
static bool cut_count(struct span *line, double *count)
{
	size_t at = line->size - span_count_back(*line, is_in_count);

	if (!at || !is_space(line->data[at - 1]) || !span_to_count(span_from(*line, at), count))
		return false;
	*line = span_trim_end(span_head(*line, at));
	return true;
}

/* A process name may start with '#' too. */
static bool is_comment(struct span line)
{
	double count;

	return line.data[0] == '#' && !(span_has(line, ";") && cut_count(&line, &count));
}

static unsigned vote(struct span line)
{
	double count;

	if (is_comment(line) || !cut_count(&line, &count) || !line.size)
		return 0;
	return span_has(line, ";") ? 16 : 1;
}

/*
 * A frame's name may end in a number, so the input is differential only if every stack in the
 * window has two. Where there are stacks with callers, other lines could be a banner.
 */
static bool has_two_columns(const struct source *source)
{
	AUTO_PTR(source) struct source *head = source_of_memory(source->data, source->size);
	struct lines lines = lines_of(head);
	size_t seen[2][2] = { 0 }; /* by whether it has callers, and whether two counts */
	struct span line;
	double count;
	bool deep;

	while (lines_next(&lines, &line) && (head->size || source->ended)) {
		if (line.size && !is_comment(line) && cut_count(&line, &count))
			seen[span_has(line, ";")][cut_count(&line, &count) && line.size]++;
	}
	deep = seen[true][false] || seen[true][true];
	return seen[deep][true] && !seen[deep][false];
}

/* `function (file.py)` and `function (file.py:12)`. */
static void read_source(struct importer *importer, struct span *name, struct frame *frame)
{
	struct span function = *name, file = symbol_cut_module(&function);
	size_t whole_size = function.size + strlen(" ()") + file.size;
	uint32_t line = symbol_cut_line(&file);
	enum frame_kind kind = symbol_kind_of_file(file);

	/* Java and JavaScript would gain a suffix that the input did not have. */
	if (!frame->kind && !frame_kind_is_jit(kind))
		frame->kind = kind;
	/* Only a base name is shown, so a longer path has to stay in the name. */
	if (!kind || span_has(file, "/") || !function.size || whole_size != name->size)
		return;
	*name = function;
	frame->file = importer_string(importer, file);
	frame->line = line;
	frame->flags |= FRAME_SHOW_SOURCE;
}

static uint32_t parse_frame(struct importer *importer, struct span name)
{
	struct frame frame = { .kind = frame_kind_of_marker(name.data, name.size) };

	if (name.size > strlen("_[k]")) {
		if (span_cut_suffix(&name, "_[k]"))
			frame.kind = FRAME_KERNEL;
		else if (span_cut_suffix(&name, "_[j]"))
			frame.kind = FRAME_JIT;
		else if (span_cut_suffix(&name, "_[i]"))
			frame.flags = FRAME_INLINED;
	}
	read_source(importer, &name, &frame);
	frame.name = importer_string(importer, name);
	return profile_add_frame(importer->profile, &frame);
}

static uint32_t frame_of(struct folded_reader *reader, struct span text)
{
	uint32_t id = intern_bytes(&reader->texts, text.data, text.size);

	if (id == reader->frame_of.len)
		array_push(&reader->frame_of, parse_frame(reader->importer, text));
	return reader->frame_of.items[id];
}

static size_t common_prefix(const char *a, const char *b, size_t size)
{
	size_t at = 0;

	while (at + 16 <= size && memcmp(a + at, b + at, 16) == 0)
		at += 16;
	while (at < size && a[at] == b[at])
		at++;
	return at;
}

/* Sorted lines start like their neighbours, and that part is not parsed again. */
static uint32_t read_stack(struct folded_reader *reader, struct span text)
{
	struct writer *last = &reader->last_text;
	size_t same = common_prefix(text.data, last->data, MIN(text.size, last->len));
	size_t depth = 0, at = 0;
	uint32_t stack = 0;

	for (; depth < reader->ends.len && reader->ends.items[depth] < same; depth++) {
		at = reader->ends.items[depth] + 1;
		stack = reader->stacks.items[depth];
	}
	reader->ends.len = reader->stacks.len = depth;
	last->len = same;
	writer_bytes(last, text.data + same, text.size - same);
	while (at < text.size) {
		const char *semicolon = memchr(text.data + at, ';', text.size - at);
		size_t end = semicolon ? (size_t)(semicolon - text.data) : text.size;

		if (reader->ends.len == IMPORT_MAX_DEPTH) {
			importer_refuse_depth(reader->importer);
			break;
		}
		stack = profile_add_stack(reader->importer->profile, stack,
					  frame_of(reader, span_from(span_head(text, end), at)));
		array_push(&reader->ends, end);
		array_push(&reader->stacks, stack);
		at = end + 1;
	}
	return stack;
}

static int read_folded(struct importer *importer, UNUSED struct error *err)
{
	AUTO(folded_reader_deinit) struct folded_reader reader = { .importer = importer };
	struct profile *profile = importer->profile;
	struct span line;

	if (has_two_columns(importer->lines.source)) {
		profile_set_value_type(profile, 1, "samples", "count");
		profile->differential = true;
		profile->shown = 1;
	}
	/* Text 0 is the empty name, as in `a;;b`. */
	array_push(&reader.frame_of,
		   profile_add_named_frame(profile, FRAME_NAME_UNKNOWN, FRAME_PLAIN));
	while (lines_next(&importer->lines, &line)) {
		double values[2];

		if (!line.size || is_comment(line))
			continue;
		if (!cut_count(&line, &values[profile->shown]) ||
		    (profile->differential && !cut_count(&line, &values[0]))) {
			importer_skip_line(importer);
			continue;
		}
		profile_add(profile,
			    (struct sample_key){ .stack = read_stack(&reader, span_trim(line)) },
			    values);
	}
	return 0;
}

const struct import_format import_folded = { "folded", vote, read_folded };
