#include "import/perf_frames.h"

#include "base/writer.h"
#include "import/symbol.h"

enum {
	MAX_ADDRESS_DIGITS = 16,
	BATCH_LINES = 32,
};

/* What a line is parsed into. JIT code with inlines gives several frames. */
struct parsed_line {
	uint64_t address;
	uint32_t count;
	bool inlined;
	bool unnamed;
	uint32_t frames[];
};

struct perf_frames perf_frames_make(struct importer *importer)
{
	return (struct perf_frames){ .importer = importer, .cache = line_cache_make() };
}

void perf_frames_deinit(struct perf_frames *frames)
{
	line_cache_deinit(&frames->cache);
	writer_deinit(&frames->parsed);
	array_deinit(&frames->origins);
}

bool perf_frame_split(struct span line, struct perf_frame_line *parts)
{
	parts->address = span_take_word(&line);
	if (!span_is_all(parts->address, is_hex) || parts->address.size > MAX_ADDRESS_DIGITS)
		return false;
	parts->symbol = span_trim(line);
	parts->module = symbol_cut_module(&parts->symbol);
	return true;
}

static bool is_in_word(char c)
{
	return !strchr(" :;/(<", c);
}

/* `Ljava/io/File;::open` or `Ljava/io/File::open`, as the JVM's agents write it. */
static bool is_java_signature(struct span symbol)
{
	if (!span_starts(symbol, "L"))
		return false;
	symbol = span_from(symbol, span_count(symbol, is_in_word));
	return span_starts(symbol, "/") || span_starts(symbol, ";");
}

static enum frame_kind kind_of_jit_code(struct span symbol)
{
	static const char *const v8_tags[] = { "JS:",	  "LazyCompile:", "Function:",
					       "Script:", "Eval:",	  "RegExp:" };

	for (size_t i = 0; i < ARRAY_SIZE(v8_tags); i++) {
		if (span_starts(symbol, v8_tags[i]))
			return FRAME_JAVASCRIPT;
	}
	return is_java_signature(symbol) ? FRAME_JAVA : FRAME_JIT;
}

static enum frame_kind kind_of(const struct importer *importer, struct span module,
			       uint64_t address)
{
	/* stackcollapse-perf.pl goes by the module alone, and takes the vDSO for the kernel. */
	if (importer->options->as_scripts && span_is(module, "[vdso]"))
		return FRAME_KERNEL;
	if (!importer->options->as_scripts && !module.size && symbol_is_kernel_address(address))
		return FRAME_KERNEL;
	return symbol_kind_of_module(module);
}

/* Names read as stackcollapse-perf.pl leaves them: no parameters, no quotes. */
static uint32_t named_frame(struct importer *importer, struct span symbol, enum frame_kind kind,
			    struct span module)
{
	AUTO(writer_deinit) struct writer name = { 0 };
	bool is_javascript;

	if (kind == FRAME_JIT)
		kind = kind_of_jit_code(symbol);
	if (is_java_signature(symbol) && span_has(symbol, "/"))
		symbol = span_from(symbol, 1);
	/* `collapse` gives what stackcollapse-perf.pl does for the tags of V8's old releases. */
	is_javascript = kind == FRAME_JAVASCRIPT &&
			(!importer->options->as_scripts || span_starts(symbol, "JS:"));
	if (is_javascript && !span_starts(symbol, "RegExp:")) {
		/* Without the mark of its tier, a function stays one frame as it warms up. */
		size_t tag = span_find(symbol, ":") + 1;

		writer_bytes(&name, symbol.data, tag);
		symbol = span_from(symbol, tag + symbol_tier_size(span_from(symbol, tag)));
	}
	/*
	 * A script's functions have no parameter list, but a path or a pattern may look like one.
	 */
	if (!is_javascript && !span_starts(symbol, "py::"))
		symbol = span_trim_end(symbol_without_parameters(symbol));
	writer_reserve(&name, symbol.size);
	for (size_t i = 0; i < symbol.size; i++) {
		if (symbol.data[i] != '"' && symbol.data[i] != '\'')
			name.data[name.len++] = symbol.data[i];
	}
	return importer_frame(importer, (struct span){ name.data, name.len }, kind, module);
}

static void append_frame(struct writer *out, uint32_t frame)
{
	writer_bytes(out, &frame, sizeof(frame));
	((struct parsed_line *)out->data)->count++;
}

/* NULL if the line is not a frame. */
static const struct parsed_line *parse_line(struct perf_frames *frames, struct span line)
{
	struct importer *importer = frames->importer;
	struct writer *out = &frames->parsed;
	struct parsed_line parsed = { 0 };
	struct perf_frame_line parts;
	enum frame_kind kind;
	struct span inner;

	if (!perf_frame_split(line, &parts))
		return NULL;
	parsed.address = span_hex_value(parts.address);
	parsed.inlined = span_is(parts.module, "inlined");
	if (parsed.inlined || span_is(parts.module, FRAME_NAME_UNKNOWN))
		parts.module.size = 0;
	kind = kind_of(importer, parts.module, parsed.address);
	symbol_cut_offset(&parts.symbol);
	parsed.unnamed = !parts.symbol.size || span_is(parts.symbol, FRAME_NAME_UNKNOWN);
	out->len = 0;
	writer_bytes(out, &parsed, sizeof(parsed));
	while (kind == FRAME_JIT && symbol_cut_inlined(&parts.symbol, &inner))
		append_frame(out, importer_inlined(importer, named_frame(importer, inner, kind,
									 parts.module)));
	append_frame(out, parsed.unnamed ? importer_unnamed_frame(importer, parts.address, kind,
								  parts.module)
					 : named_frame(importer, parts.symbol, kind, parts.module));
	return line_cache_add(&frames->cache, line, out->data, out->len);
}

static inline bool add_line(struct perf_frames *frames, const struct parsed_line *parsed)
{
	struct importer *importer = frames->importer;

	if (!parsed)
		return false;
	for (uint32_t i = 0; i < parsed->count; i++) {
		frames->origins.len = importer->frames.len;
		array_push(&frames->origins,
			   (struct perf_origin){ parsed->address, parsed->inlined });
		importer_push(importer, parsed->frames[i]);
	}
	frames->has_inlines |= parsed->inlined;
	frames->last_is_unnamed = parsed->unnamed;
	return true;
}

bool perf_frames_add_known(struct perf_frames *frames, struct span line)
{
	return add_line(frames, line_cache_find(&frames->cache, line, line_cache_hash(line)));
}

bool perf_frames_add(struct perf_frames *frames, struct span line)
{
	return perf_frames_add_known(frames, line) || add_line(frames, parse_line(frames, line));
}

/* Most of the input goes through here. Returns whether the batch was full and all of it frames. */
static bool add_batch(struct perf_frames *frames)
{
	struct lines *lines = &frames->importer->lines;
	struct span rest = lines_window(lines), batch[BATCH_LINES];
	uint32_t hashes[BATCH_LINES];
	size_t count = 0;

	for (; count < BATCH_LINES && span_starts(rest, "\t") &&
	       lines_peek(lines, &rest, &batch[count]);
	     count++) {
		hashes[count] = line_cache_hash(span_trim_end(batch[count]));
		line_cache_prefetch_slot(&frames->cache, hashes[count]);
	}
	for (size_t i = 0; i < count; i++)
		line_cache_prefetch_record(&frames->cache, hashes[i]);
	for (size_t i = 0; i < count; i++) {
		struct span line = span_trim_end(batch[i]);

		if (!add_line(frames, line_cache_find(&frames->cache, line, hashes[i])
					      ?: parse_line(frames, line)) ||
		    lines->source->failed)
			return false;
		lines_accept(lines, batch[i]);
	}
	return count == BATCH_LINES;
}

bool perf_frames_add_following(struct perf_frames *frames)
{
	uint64_t before = frames->importer->lines.number;

	while (add_batch(frames))
		;
	return frames->importer->lines.number > before;
}

/* `name:file.c:12`. Where perf knows no line it prints `module[address]`: the module stays. */
static uint32_t name_with_source(struct importer *importer, uint32_t name, struct span source)
{
	AUTO(writer_deinit) struct writer text = { 0 };
	bool bracketed = false;
	size_t bare_size;

	writer_printf(&text, "%s:", profile_string(importer->profile, name));
	bare_size = text.len;
	for (size_t i = 0; i < source.size; i++) {
		bracketed |= source.data[i] == '[';
		if (!bracketed)
			writer_char(&text, source.data[i]);
		bracketed &= source.data[i] != ']';
	}
	return text.len > bare_size ? profile_add_text(importer->profile, text.data, text.len)
				    : name;
}

void perf_frames_add_source(struct perf_frames *frames, struct span line)
{
	struct importer *importer = frames->importer;
	size_t last = importer->frames.len - 1;
	struct frame frame = *profile_frame(importer->profile, importer->frames.items[last]);

	line = span_trim(line);
	if (span_cut_suffix(&line, " (inlined)"))
		frames->has_inlines = frames->origins.items[last].inlined = true;
	if (importer->options->perf.srcline) {
		if (!frames->last_is_unnamed)
			frame.name = name_with_source(importer, frame.name, line);
	} else if ((frame.line = symbol_cut_line(&line))) {
		frame.file = importer_string(importer, line);
		frame.flags |= importer->options->show_lines ? FRAME_SHOW_SOURCE : 0;
	}
	importer->frames.items[last] = profile_add_frame(importer->profile, &frame);
}

/*
 * perf names no module for an inlined frame. It also says `inlined` of a function whose name in the
 * debug info is not its symbol, so a frame is inlined only into a caller at the same address.
 */
void perf_frames_finish(struct perf_frames *frames)
{
	struct importer *importer = frames->importer;
	const struct perf_origin *origins = frames->origins.items;
	uint32_t *stack = importer->frames.items;

	for (size_t caller = importer->frames.len; frames->has_inlines && caller-- > 1;) {
		struct frame frame;

		if (!origins[caller - 1].inlined ||
		    origins[caller - 1].address != origins[caller].address)
			continue;
		frame = *profile_frame(importer->profile, stack[caller - 1]);
		frame.module = profile_frame(importer->profile, stack[caller])->module;
		frame.kind = profile_frame(importer->profile, stack[caller])->kind;
		frame.flags |= importer->options->as_scripts ? 0 : FRAME_INLINED;
		stack[caller - 1] = profile_add_frame(importer->profile, &frame);
	}
	frames->has_inlines = false;
}
