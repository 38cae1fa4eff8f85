/* Mappings, functions and locations of a pprof message, as modules and frames. */
#include "base/text.h"
#include "import/pprof_decoder.h"
#include "import/symbol.h"

static void define(struct pprof_decoder *decoder, struct table *table, struct cursor message,
		   uint32_t first, uint32_t second)
{
	uint64_t id = pprof_number_in(decoder, message, PPROF_ID);
	bool created;

	*(struct pprof_entry *)table_insert(table, &id, &created) =
		(struct pprof_entry){ id, first, second };
	if (!created || !id)
		pprof_damaged(decoder, "an ID is zero or is used twice");
}

void pprof_read_mapping(struct pprof_decoder *decoder, struct cursor message)
{
	const char *path =
		pprof_text(decoder, pprof_string_in(decoder, message, PPROF_MAPPING_FILE)).data;
	const char *id =
		pprof_text(decoder, pprof_string_in(decoder, message, PPROF_MAPPING_BUILD_ID)).data;

	define(decoder, &decoder->mappings, message, profile_add_module(decoder->profile, path, id),
	       0);
}

void pprof_read_function(struct pprof_decoder *decoder, struct cursor message)
{
	define(decoder, &decoder->functions, message,
	       pprof_string_in(decoder, message, PPROF_FUNCTION_NAME)
		       ?: pprof_string_in(decoder, message, PPROF_FUNCTION_SYSTEM_NAME),
	       pprof_string_in(decoder, message, PPROF_FUNCTION_FILE));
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
		frame->line = decoder->importer->options->show_lines ? frame->line : 0;
	}
}

static void add_frame(struct pprof_decoder *decoder, struct cursor line, uint32_t module,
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
		.module = module,
		.flags = inlined ? FRAME_INLINED : 0,
	};

	if (frame.name && kind && kind <= FRAME_KIND_COUNT) {
		frame.kind = kind - 1;
		frame.flags = pprof_number_in(decoder, line, PPROF_LINE_FLAGS) &
			      (FRAME_INLINED | FRAME_SHOW_SOURCE);
	} else {
		complete_frame(decoder, &frame);
	}
	if (decoder->importer->options->show_lines && frame.line)
		frame.flags |= FRAME_SHOW_SOURCE;
	array_push(&decoder->location_frames, profile_add_frame(decoder->profile, &frame));
}

void pprof_read_location(struct pprof_decoder *decoder, const struct protobuf_field *location)
{
	struct cursor message = location->content, pending = cursor_over(NULL, 0);
	size_t first = decoder->location_frames.len;
	struct protobuf_field field;
	bool has_pending = false;
	struct pprof_entry mapping;

	if (location->number != PPROF_LOCATION)
		return;
	mapping = pprof_look_up(decoder, &decoder->mappings,
				pprof_number_in(decoder, message, PPROF_LOCATION_MAPPING));
	/* Every line but the last was inlined into the next. With no line, it has no name. */
	while (pprof_next_field(decoder, &message, &field)) {
		if (field.number != PPROF_LOCATION_LINE)
			continue;
		if (has_pending)
			add_frame(decoder, pending, mapping.first, true);
		pending = field.content;
		has_pending = true;
	}
	add_frame(decoder, pending, mapping.first, false);
	define(decoder, &decoder->locations, location->content, first,
	       decoder->location_frames.len - first);
}
