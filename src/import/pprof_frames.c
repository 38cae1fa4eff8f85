/* Mappings, functions and locations of a pprof message, as modules and frames. */
#include "base/text.h"
#include "import/pprof_decoder.h"
#include "import/symbol.h"

static void define(struct pprof_decoder *decoder, struct table *table, struct cursor message,
		   struct pprof_entry entry)
{
	bool created;

	entry.id = pprof_number_in(decoder, message, PPROF_ID);
	*(struct pprof_entry *)table_insert(table, &entry.id, &created) = entry;
	if (!created || !entry.id)
		pprof_damaged(decoder, "an ID is zero or is used twice");
}

/* Only bpfflame's own files say how a mapping's addresses relate to those in its file. */
void pprof_read_mapping(struct pprof_decoder *decoder, struct cursor message)
{
	struct module module = { .path = pprof_string_in(decoder, message, PPROF_MAPPING_FILE) };
	struct pprof_entry entry = { .third = pprof_number_in(decoder, message,
							      PPROF_MAPPING_BIAS) };

	module.build_id = pprof_string_in(decoder, message, PPROF_MAPPING_BUILD_ID);
	if (entry.third && decoder->importer->options->detail >= DETAIL_NAMELESS) {
		uint64_t start = pprof_number_in(decoder, message, PPROF_MAPPING_START);

		module.segment.address = start - (entry.third - 1);
		module.segment.size =
			pprof_number_in(decoder, message, PPROF_MAPPING_LIMIT) - start;
		module.segment.offset = pprof_number_in(decoder, message, PPROF_MAPPING_OFFSET);
	}
	entry.first = profile_add_whole_module(decoder->profile, &module);
	define(decoder, &decoder->mappings, message, entry);
}

void pprof_read_function(struct pprof_decoder *decoder, struct cursor message)
{
	struct pprof_entry entry = { 0 };

	entry.first = pprof_string_in(decoder, message, PPROF_FUNCTION_NAME)
			      ?: pprof_string_in(decoder, message, PPROF_FUNCTION_SYSTEM_NAME);
	entry.second = pprof_string_in(decoder, message, PPROF_FUNCTION_FILE);
	entry.third = pprof_number_in(decoder, message, PPROF_FUNCTION_START_LINE);
	define(decoder, &decoder->functions, message, entry);
}

/* Gives a frame of another profiler what bpfflame would have given it. */
static void complete_frame(struct pprof_decoder *decoder, struct frame *frame)
{
	struct span path =
		pprof_text(decoder, profile_module(decoder->profile, frame->module)->path);
	enum frame_kind place = symbol_kind_of_module(path);
	enum frame_kind language = symbol_kind_of_file(pprof_text(decoder, frame->file));
	struct span text;

	if (!frame->name) {
		const char *base = text_basename(path.data);
		AUTO_FREE char *name =
			xasprintf(*base == '[' ? "%s" : "[%s]", *base ? base : "unknown");

		frame->name = profile_add_string(decoder->profile, name);
	}
	text = pprof_text(decoder, frame->name);
	frame->kind = frame_kind_of_marker(text.data, text.size) ?:
		      place == FRAME_KERNEL ? place : language ?: place;
	if (frame->kind == FRAME_PYTHON) {
		frame->flags |= FRAME_SHOW_SOURCE;
		if (!decoder->importer->options->show_lines &&
		    !decoder->importer->options->keep_lines)
			frame->line = 0;
	}
}

static uint32_t nameless_start(struct pprof_decoder *decoder, struct cursor line, uint64_t address)
{
	uint64_t distance = pprof_number_in(decoder, line, PPROF_LINE_NAMELESS_START);

	return distance ? address - (distance - 1)
			: pprof_number_in(decoder, line, PPROF_LINE_NAMELESS_ADDRESS);
}

/* `place` has the location's module and address. */
static void add_frame(struct pprof_decoder *decoder, struct cursor line, const struct frame *place,
		      bool inlined)
{
	struct pprof_entry function = pprof_look_up(
		decoder, &decoder->functions, pprof_number_in(decoder, line, PPROF_LINE_FUNCTION));
	uint64_t number = pprof_number_in(decoder, line, PPROF_LINE_NUMBER);
	uint64_t kind = pprof_number_in(decoder, line, PPROF_LINE_KIND);
	struct frame frame = {
		.name = function.first,
		.file = function.second,
		.line = number <= UINT32_MAX ? number : 0,
		.module = place->module,
		.start = function.third,
		.address = place->address,
		.flags = inlined ? FRAME_INLINED : 0,
	};

	if (frame.name && kind && kind <= FRAME_KIND_COUNT) {
		frame.kind = kind - 1;
		frame.flags = pprof_number_in(decoder, line, PPROF_LINE_FLAGS) &
			      (FRAME_INLINED | FRAME_SHOW_SOURCE | FRAME_NAMELESS);
		if (frame.flags & FRAME_NAMELESS)
			frame.start = nameless_start(decoder, line, frame.address);
	} else {
		complete_frame(decoder, &frame);
	}
	if (decoder->importer->options->show_lines && frame.line)
		frame.flags |= FRAME_SHOW_SOURCE;
	frame_reduce(decoder->profile, &frame, decoder->importer->options->detail);
	array_push(&decoder->location_frames, profile_add_frame(decoder->profile, &frame));
}

void pprof_read_location(struct pprof_decoder *decoder, const struct protobuf_field *location)
{
	struct cursor message = location->content, pending = cursor_over(NULL, 0);
	size_t first = decoder->location_frames.len;
	struct protobuf_field field;
	bool has_pending = false;
	struct pprof_entry mapping;
	struct frame place;

	if (location->number != PPROF_LOCATION)
		return;
	mapping = pprof_look_up(decoder, &decoder->mappings,
				pprof_number_in(decoder, message, PPROF_LOCATION_MAPPING));
	place = (struct frame){ .module = mapping.first };
	if (mapping.third)
		place.address = pprof_number_in(decoder, message, PPROF_LOCATION_ADDRESS);
	if (place.address)
		place.address -= mapping.third - 1;
	/* Every line but the last was inlined into the next. With no line, it has no name. */
	while (pprof_next_field(decoder, &message, &field)) {
		if (field.number != PPROF_LOCATION_LINE)
			continue;
		if (has_pending)
			add_frame(decoder, pending, &place, true);
		pending = field.content;
		has_pending = true;
	}
	add_frame(decoder, pending, &place, false);
	define(decoder, &decoder->locations, location->content,
	       (struct pprof_entry){ .first = first,
				     .second = decoder->location_frames.len - first });
}
