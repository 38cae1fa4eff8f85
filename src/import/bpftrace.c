/*
 * bpftrace's maps. A key is a list of stacks, each on lines of its own from the leaf up, and of
 * other values, which become the root frames:
 *
 *	@name[bash,
 *	    read+18
 *	    main+42
 *	, 1234]: 3
 */
#include "import/importer.h"
#include "import/symbol.h"

#define LABEL_MAP "map"

struct bpftrace_reader {
	struct importer *importer;
	bool in_key;
	bool in_histogram;
	uint64_t first_line; /* of the entry being read */
	uint32_t labels;     /* they name its map */
	size_t stack_start;  /* where the stack being read starts in the importer's frames */
	frame_list roots;
	double value;
	struct table maps_with_stacks; /* of label set IDs */
};

static void bpftrace_reader_deinit(struct bpftrace_reader *reader)
{
	array_deinit(&reader->roots);
	table_deinit(&reader->maps_with_stacks);
}

static bool is_in_name(char c)
{
	return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* The size of `@name`, if the line starts with that and `next`; otherwise 0. */
static size_t map_name_size(struct span line, char next)
{
	size_t size = span_starts(line, "@") ? 1 + span_count(span_from(line, 1), is_in_name) : 0;

	return size && size < line.size && line.data[size] == next ? size : 0;
}

/* Removes `]: VALUE`. The value of stats() is its total; a histogram's follows on other lines. */
static bool cut_value(struct span *line, double *value, bool *is_histogram)
{
	size_t at = span_find_last(*line, "]:"), total;
	struct span text;

	if (at == SPAN_NOT_FOUND)
		return false;
	text = span_trim(span_from(*line, at + 2));
	total = span_find_last(text, "total");
	if (total != SPAN_NOT_FOUND) {
		span_cut_suffix(&text, " }");
		text = span_from(text, text.size - span_count_back(text, is_digit));
	}
	*value = 0;
	*is_histogram = !text.size;
	if (text.size && !span_to_count(text, value))
		return false;
	line->size = at;
	return true;
}

static bool cut_decimal_offset(struct span *symbol)
{
	struct span name = span_head(*symbol, symbol->size - span_count_back(*symbol, is_digit));

	if (name.size == symbol->size || !span_cut_suffix(&name, "+"))
		return false;
	*symbol = name;
	return true;
}

static unsigned vote(struct span line)
{
	bool is_histogram;
	double value;

	if (map_name_size(line, '[') && !span_has(line, ";"))
		return 512;
	if ((line.data[0] == ']' || line.data[0] == ',') && cut_value(&line, &value, &is_histogram))
		return 512;
	return 0;
}

/* Nothing marks a kernel stack, but it starts at one of few places. */
static bool is_kernel_entry(const char *name)
{
	static const char *const prefixes[] = {
		"entry_SYS",
		"entry_INT80",
		"asm_",
		"ret_from_fork",
		"secondary_startup_64",
		"common_startup_64",
		"el0t_",
		"el0_sync",
		"__secondary_switched",
		"__primary_switched",
		"0xffff",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (span_starts(span_of(name), prefixes[i]))
			return true;
	}
	return false;
}

/* A key may have its user stack before its kernel stack, which is nearer the leaf all the same. */
static void end_stack(struct bpftrace_reader *reader)
{
	struct importer *importer = reader->importer;
	struct profile *profile = importer->profile;
	uint32_t *frames = importer->frames.items;
	size_t start = reader->stack_start, count = importer->frames.len - start;

	if (count && is_kernel_entry(profile_string(
			     profile, profile_frame(profile, frames[start + count - 1])->name))) {
		AUTO_FREE uint32_t *kernel = xmemdup(frames + start, count * sizeof(*frames));

		memmove(frames + count, frames, start * sizeof(*frames));
		for (size_t i = 0; i < count; i++) {
			struct frame frame = *profile_frame(profile, kernel[i]);

			frame.kind = importer_kind(importer, FRAME_KERNEL);
			frames[i] = profile_add_frame(profile, &frame);
		}
	}
	reader->stack_start = importer->frames.len;
}

static void end_entry(struct bpftrace_reader *reader)
{
	struct importer *importer = reader->importer;

	if (reader->in_key) {
		importer_skip_lines(importer, reader->first_line, 1 + importer->frames.len);
	} else if (reader->labels) {
		if (importer->frames.len)
			table_insert(&reader->maps_with_stacks, &reader->labels, NULL);
		while (reader->roots.len)
			importer_push(importer, reader->roots.items[--reader->roots.len]);
		importer_add(importer, reader->labels, &reader->value);
	}
	importer->frames.len = reader->roots.len = reader->stack_start = 0;
	reader->in_key = reader->in_histogram = false;
	reader->labels = 0;
}

/* The part of a key that is on one line, between stacks. */
static void read_key_values(struct bpftrace_reader *reader, struct span text)
{
	end_stack(reader);
	reader->in_key = !cut_value(&text, &reader->value, &reader->in_histogram);
	while (text.size && reader->roots.len < IMPORT_MAX_DEPTH) {
		size_t comma = MIN(span_find(text, ","), text.size);
		struct span value = span_trim(span_head(text, comma));

		/* A tuple has parentheses around it. */
		if (!span_has(value, ")"))
			span_cut_prefix(&value, "(");
		if (!span_has(value, "("))
			span_cut_suffix(&value, ")");
		if (value.size)
			array_push(&reader->roots, importer_frame(reader->importer, value,
								  FRAME_GROUP, span_of("")));
		text = span_from(text, MIN(comma + 1, text.size));
	}
	if (!reader->in_key && !reader->in_histogram)
		end_entry(reader);
}

static void start_entry(struct bpftrace_reader *reader, struct span line, size_t name_size)
{
	struct importer *importer = reader->importer;
	struct label label = { .key = profile_add_string(importer->profile, LABEL_MAP) };

	end_entry(reader);
	label.value = importer_string(importer, span_head(line, name_size));
	reader->labels = profile_add_labels(importer->profile, &label, 1);
	reader->first_line = importer->lines.number;
	read_key_values(reader, span_from(line, name_size + 1));
}

/* `read+18`, or in perf mode `7f3a2c2e5f70 read+18 (/usr/lib/libc.so.6)`. */
static void read_frame(struct importer *importer, struct span line)
{
	struct span symbol = span_trim(line), rest = symbol, module = span_of("");
	struct span address = span_take_word(&rest);
	enum frame_kind kind = FRAME_PLAIN;

	if (rest.size && address.size >= 4 && span_is_all(address, is_hex)) {
		symbol = span_trim(rest);
		module = symbol_cut_module(&symbol);
		module.size = span_is(module, FRAME_NAME_UNKNOWN) ? 0 : module.size;
		kind = symbol_is_kernel_address(span_hex_value(address))
			       ? FRAME_KERNEL
			       : symbol_kind_of_module(module);
	}
	if (!cut_decimal_offset(&symbol))
		symbol_cut_offset(&symbol);
	importer_push(importer, importer_frame(importer, symbol, kind, module));
}

/* `[2, 4)     12 |@@@@    |` */
static bool read_bucket(struct bpftrace_reader *reader, struct span line)
{
	size_t bar = span_find(line, " |");
	double count;

	if (bar == SPAN_NOT_FOUND)
		return false;
	line.size = bar;
	if (!span_to_count(span_from(line, line.size - span_count_back(line, is_digit)), &count))
		return false;
	reader->value += count;
	return true;
}

static void read_line(struct bpftrace_reader *reader, struct span line)
{
	size_t name_size = map_name_size(line, '[');

	if (name_size) {
		start_entry(reader, line, name_size);
	} else if (reader->in_key && strchr(",])", line.data[0])) {
		read_key_values(reader, line);
	} else if (reader->in_key) {
		read_frame(reader->importer, line);
	} else if (!reader->in_histogram || !read_bucket(reader, line)) {
		end_entry(reader);
		if (!map_name_size(line, ':') && !span_starts(line, "Attach") &&
		    !span_is(line, "^C"))
			importer_skip_line(reader->importer);
	}
}

/* Leaves out the maps that hold no stacks. The others may differ in unit, so each gets a root. */
static void separate_maps(struct bpftrace_reader *reader)
{
	struct importer *importer = reader->importer;
	struct profile *profile = importer->profile;
	AUTO(table_deinit) struct table samples = profile_take_samples(profile);
	size_t maps = reader->maps_with_stacks.len;

	for (size_t i = 0; i < samples.len; i++) {
		const struct sample *sample = table_at(&samples, i);
		struct frame root = { profile_label_value(profile, sample->key.labels, LABEL_MAP),
				      .kind = FRAME_GROUP };

		if (maps && !table_find(&reader->maps_with_stacks, &sample->key.labels))
			continue;
		for (uint32_t id = sample->key.stack; id; id = profile_stack(profile, id)->parent)
			importer_push(importer, profile_stack(profile, id)->frame);
		if (maps > 1)
			importer_push(importer, profile_add_frame(profile, &root));
		importer_add(importer, 0, sample->values);
	}
}

static int read_bpftrace(struct importer *importer, UNUSED struct error *err)
{
	AUTO(bpftrace_reader_deinit)
	struct bpftrace_reader reader = { importer, .maps_with_stacks = TABLE_OF_KEYS(uint32_t) };
	struct span line;

	while (lines_next(&importer->lines, &line)) {
		if (line.size)
			read_line(&reader, line);
	}
	end_entry(&reader);
	separate_maps(&reader);
	return 0;
}

const struct import_format import_bpftrace = { "bpftrace", vote, read_bpftrace };
