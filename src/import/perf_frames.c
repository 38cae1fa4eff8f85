#include "import/perf_frames.h"

#include "base/writer.h"
#include "import/symbol.h"

enum {
	MAX_KNOWN_BYTES = 8 << 20,
	MAX_ADDRESS_DIGITS = 16,
};

static void forget_lines(struct perf_frames *frames)
{
	intern_deinit(&frames->known_texts);
	array_deinit(&frames->known_lines);
	array_deinit(&frames->known_frames);
}

void perf_frames_deinit(struct perf_frames *frames)
{
	forget_lines(frames);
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
	struct span rest = span_from(symbol, span_count(symbol, is_in_word));

	return span_starts(symbol, "L") && (span_starts(rest, "/") || span_starts(rest, ";"));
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

	if (kind == FRAME_JIT)
		kind = kind_of_jit_code(symbol);
	if (is_java_signature(symbol) && span_has(symbol, "/"))
		symbol = span_from(symbol, 1);
	symbol = span_trim_end(symbol_without_parameters(symbol));
	writer_reserve(&name, symbol.size);
	for (size_t i = 0; i < symbol.size; i++) {
		if (symbol.data[i] != '"' && symbol.data[i] != '\'')
			name.data[name.len++] = symbol.data[i];
	}
	return importer_frame(importer, (struct span){ name.data, name.len }, kind, module);
}

static struct perf_known_line parse_line(struct perf_frames *frames, struct perf_frame_line parts)
{
	struct importer *importer = frames->importer;
	struct perf_known_line known = { span_hex_value(parts.address), frames->known_frames.len,
					 .inlined = span_is(parts.module, "inlined") };
	enum frame_kind kind;
	struct span inner;

	if (known.inlined || span_is(parts.module, FRAME_NAME_UNKNOWN))
		parts.module.size = 0;
	kind = kind_of(importer, parts.module, known.address);
	symbol_cut_offset(&parts.symbol);
	known.unnamed = !parts.symbol.size || span_is(parts.symbol, FRAME_NAME_UNKNOWN);
	while (kind == FRAME_JIT && symbol_cut_inlined(&parts.symbol, &inner))
		array_push(&frames->known_frames,
			   importer_inlined(importer,
					    named_frame(importer, inner, kind, parts.module)));
	array_push(&frames->known_frames,
		   known.unnamed
			   ? importer_unnamed_frame(importer, parts.address, kind, parts.module)
			   : named_frame(importer, parts.symbol, kind, parts.module));
	known.count = frames->known_frames.len - known.first;
	return known;
}

static inline void add_line(struct perf_frames *frames, uint32_t text)
{
	const struct perf_known_line *known = &frames->known_lines.items[text - 1];
	struct importer *importer = frames->importer;

	for (uint32_t i = 0; i < known->count; i++) {
		frames->origins.len = importer->frames.len;
		array_push(&frames->origins,
			   (struct perf_origin){ known->address, known->inlined });
		importer_push(importer, frames->known_frames.items[known->first + i]);
	}
	frames->has_inlines |= known->inlined;
	frames->last_is_unnamed = known->unnamed;
}

bool perf_frames_add_known(struct perf_frames *frames, struct span line)
{
	uint32_t text;

	if (!intern_find(&frames->known_texts, line.data, line.size, &text) || !text)
		return false;
	add_line(frames, text);
	return true;
}

bool perf_frames_add(struct perf_frames *frames, struct span line)
{
	struct perf_frame_line parts;
	struct perf_known_line known;

	if (perf_frames_add_known(frames, line))
		return true;
	if (!perf_frame_split(line, &parts))
		return false;
	if (frames->known_texts.bytes > MAX_KNOWN_BYTES)
		forget_lines(frames);
	known = parse_line(frames, parts);
	array_push(&frames->known_lines, known);
	add_line(frames, intern_bytes(&frames->known_texts, line.data, line.size));
	return true;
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
