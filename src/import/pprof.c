/*
 * pprof's profile.proto. Fields come in any order and refer to one another, so the message is read
 * in passes: strings, then mappings and functions, then locations, then samples.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "import/importer.h"
#include "import/protobuf.h"
#include "import/symbol.h"

enum {
	RECOGNIZED_SIZE = 4096,
	/* Locations with many inlined frames let a small message stand for a huge tree. */
	MAX_FRAMES_PER_BYTE = 64,
	MAX_SAMPLE_TYPES = 1024,
};

/* What an ID in the message stands for. */
struct entry {
	uint64_t id;
	uint32_t first;	 /* a mapping's module, a function's name, a location's first frame */
	uint32_t second; /* a function's file, a location's number of frames */
};

struct decoder {
	struct importer *importer;
	struct profile *profile;
	struct cursor message;
	const char *damage; /* the first fault found */
	ARRAY(uint32_t) strings;
	struct table mappings, functions, locations; /* of struct entry */
	frame_list location_frames;
	ARRAY(struct value_type) types;
	uint32_t default_type;
	size_t kept_types[PROFILE_MAX_VALUES];
	struct group_list groups;
	ARRAY(struct label) labels;
	ARRAY(double) values;
	uint64_t frames_left;
	uint64_t negative_samples;
};

static void decoder_deinit(struct decoder *decoder)
{
	array_deinit(&decoder->strings);
	table_deinit(&decoder->mappings);
	table_deinit(&decoder->functions);
	table_deinit(&decoder->locations);
	array_deinit(&decoder->location_frames);
	array_deinit(&decoder->types);
	array_deinit(&decoder->labels);
	array_deinit(&decoder->values);
}

static void damaged(struct decoder *decoder, const char *damage)
{
	decoder->damage = decoder->damage ?: damage;
}

static bool next_field(struct decoder *decoder, struct cursor *message,
		       struct protobuf_field *field)
{
	if (!decoder->damage && protobuf_next(message, field))
		return true;
	if (message->failed)
		damaged(decoder, "a field is cut short or is not protobuf");
	return false;
}

static bool next_number(struct decoder *decoder, struct cursor *numbers, uint64_t *number)
{
	if (decoder->damage || !cursor_left(numbers))
		return false;
	*number = cursor_uleb(numbers);
	if (numbers->failed)
		damaged(decoder, "a number is cut short");
	return !numbers->failed;
}

/* The value of a field that is not repeated, or 0. */
static uint64_t number_in(struct decoder *decoder, struct cursor message, unsigned number)
{
	struct protobuf_field field;
	uint64_t value = 0;

	while (next_field(decoder, &message, &field)) {
		if (field.number == number)
			value = field.value;
	}
	return value;
}

static uint32_t string_at(struct decoder *decoder, uint64_t index)
{
	if (index < decoder->strings.len)
		return decoder->strings.items[index];
	damaged(decoder, "a string is missing");
	return 0;
}

static uint32_t string_in(struct decoder *decoder, struct cursor message, unsigned number)
{
	return string_at(decoder, number_in(decoder, message, number));
}

static struct span text_of(const struct decoder *decoder, uint32_t string)
{
	return (struct span){ profile_string(decoder->profile, string),
			      intern_size(&decoder->profile->strings, string) };
}

static void define(struct decoder *decoder, struct table *table, struct cursor message,
		   uint32_t first, uint32_t second)
{
	uint64_t id = number_in(decoder, message, PPROF_ID);
	bool created;

	*(struct entry *)table_insert(table, &id, &created) = (struct entry){ id, first, second };
	if (!created || !id)
		damaged(decoder, "an ID is zero or is used twice");
}

/* ID 0 gives an entry of zeros. */
static struct entry look_up(struct decoder *decoder, const struct table *table, uint64_t id)
{
	const struct entry *entry = table_find(table, &id);

	if (!entry && id)
		damaged(decoder, "a location, function or mapping is missing");
	return entry ? *entry : (struct entry){ 0 };
}

static void read_string(struct decoder *decoder, const struct protobuf_field *field)
{
	if (field->number == PPROF_STRING)
		array_push(&decoder->strings,
			   profile_add_text(decoder->profile, (const char *)field->content.data,
					    field->content.size));
}

static void read_comment(struct decoder *decoder, uint64_t index)
{
	struct profile *profile = decoder->profile;
	struct span text = text_of(decoder, string_at(decoder, index));
	uint64_t frequency;

	if (span_cut_prefix(&text, PPROF_NOTE_TARGET)) {
		profile->info.target = importer_string(decoder->importer, text);
	} else if (span_cut_prefix(&text, PPROF_NOTE_EVENT)) {
		profile->info.event = importer_string(decoder->importer, text);
	} else if (span_cut_prefix(&text, PPROF_NOTE_GROUP_BY)) {
		if (group_list_parse(text.data, &decoder->groups, NULL) < 0)
			decoder->groups.count = 0;
		group_list_record(profile, &decoder->groups);
	} else if (span_cut_prefix(&text, PPROF_NOTE_FREQUENCY)) {
		if (span_to_u64(text, &frequency) && frequency <= UINT32_MAX)
			profile->info.frequency = frequency;
	} else if (span_is(text, PPROF_NOTE_DIFFERENTIAL)) {
		profile->differential = true;
	}
}

static void read_mapping(struct decoder *decoder, struct cursor message)
{
	const char *path = text_of(decoder, string_in(decoder, message, PPROF_MAPPING_FILE)).data;
	const char *id = text_of(decoder, string_in(decoder, message, PPROF_MAPPING_BUILD_ID)).data;

	define(decoder, &decoder->mappings, message, profile_add_module(decoder->profile, path, id),
	       0);
}

static void read_definition(struct decoder *decoder, const struct protobuf_field *field)
{
	struct profile_info *info = &decoder->profile->info;
	struct cursor content = field->content;
	uint64_t positive = field->value <= INT64_MAX ? field->value : 0, index;
	struct value_type type;

	switch (field->number) {
	case PPROF_SAMPLE_TYPE:
		type.name = string_in(decoder, content, PPROF_VALUE_TYPE_NAME);
		type.unit = string_in(decoder, content, PPROF_VALUE_TYPE_UNIT);
		array_push(&decoder->types, type);
		if (decoder->types.len > MAX_SAMPLE_TYPES)
			damaged(decoder, "it has over a thousand sample types");
		break;
	case PPROF_MAPPING:
		read_mapping(decoder, content);
		break;
	case PPROF_FUNCTION:
		define(decoder, &decoder->functions, content,
		       string_in(decoder, content, PPROF_FUNCTION_NAME)
			       ?: string_in(decoder, content, PPROF_FUNCTION_SYSTEM_NAME),
		       string_in(decoder, content, PPROF_FUNCTION_FILE));
		break;
	case PPROF_COMMENT:
		while (next_number(decoder, &content, &index))
			read_comment(decoder, index);
		break;
	case PPROF_DEFAULT_SAMPLE_TYPE:
		decoder->default_type = string_at(decoder, field->value);
		break;
	case PPROF_TIME_NANOS:
		info->start_ns = positive;
		break;
	case PPROF_DURATION_NANOS:
		info->duration_ns = positive;
		break;
	case PPROF_PERIOD:
		info->period = positive;
		break;
	default:
		break;
	}
}

/* Gives a frame of another profiler what bpfflame would have given it. */
static void complete_frame(struct decoder *decoder, struct frame *frame)
{
	struct span path = text_of(decoder, profile_module(decoder->profile, frame->module)->path);
	enum frame_kind place = symbol_kind_of_module(path);
	enum frame_kind language = symbol_kind_of_file(text_of(decoder, frame->file));

	if (!frame->name) {
		const char *base = text_basename(path.data);
		AUTO_FREE char *name =
			xasprintf(*base == '[' ? "%s" : "[%s]", *base ? base : "unknown");

		frame->name = profile_add_string(decoder->profile, name);
	}
	frame->kind = symbol_kind_of_marker(text_of(decoder, frame->name)) ?:
		      place == FRAME_KERNEL ? place : language ?: place;
	if (frame->kind == FRAME_PYTHON) {
		frame->flags |= FRAME_SHOW_SOURCE;
		frame->line = decoder->importer->options->show_lines ? frame->line : 0;
	}
}

static void add_frame(struct decoder *decoder, struct cursor line, uint32_t module, bool inlined)
{
	struct entry function = look_up(decoder, &decoder->functions,
					number_in(decoder, line, PPROF_LINE_FUNCTION));
	uint64_t number = number_in(decoder, line, PPROF_LINE_NUMBER);
	uint64_t kind = number_in(decoder, line, PPROF_LINE_KIND);
	struct frame frame = {
		.name = function.first,
		.file = function.second,
		.line = number <= UINT32_MAX ? number : 0,
		.module = module,
		.flags = inlined ? FRAME_INLINED : 0,
	};

	if (frame.name && kind && kind <= FRAME_KIND_COUNT) {
		frame.kind = kind - 1;
		frame.flags = number_in(decoder, line, PPROF_LINE_FLAGS) &
			      (FRAME_INLINED | FRAME_SHOW_SOURCE);
	} else {
		complete_frame(decoder, &frame);
	}
	if (decoder->importer->options->show_lines && frame.line)
		frame.flags |= FRAME_SHOW_SOURCE;
	array_push(&decoder->location_frames, profile_add_frame(decoder->profile, &frame));
}

static void read_location(struct decoder *decoder, const struct protobuf_field *location)
{
	struct cursor message = location->content, pending = cursor_over(NULL, 0);
	size_t first = decoder->location_frames.len;
	struct protobuf_field field;
	bool has_pending = false;
	struct entry mapping;

	if (location->number != PPROF_LOCATION)
		return;
	mapping = look_up(decoder, &decoder->mappings,
			  number_in(decoder, message, PPROF_LOCATION_MAPPING));
	/* Every line but the last was inlined into the next. With no line, it has no name. */
	while (next_field(decoder, &message, &field)) {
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

static void read_label(struct decoder *decoder, struct cursor message)
{
	struct label label = { string_in(decoder, message, PPROF_LABEL_KEY),
			       string_in(decoder, message, PPROF_LABEL_STRING) };
	int64_t number = (int64_t)number_in(decoder, message, PPROF_LABEL_NUMBER);

	if (!label.value && (number || number_in(decoder, message, PPROF_LABEL_UNIT))) {
		char digits[24];

		snprintf(digits, sizeof(digits), "%" PRId64, number);
		label.value = profile_add_string(decoder->profile, digits);
	}
	array_for_each(other, &decoder->labels) {
		if (other->key == label.key)
			return;
	}
	if (decoder->labels.len == IMPORT_MAX_LABELS)
		damaged(decoder, "a sample has more labels than the limit");
	if (label.key)
		array_push(&decoder->labels, label);
}

static void push_location(struct decoder *decoder, uint64_t id)
{
	struct entry location = look_up(decoder, &decoder->locations, id);

	if (location.second > decoder->frames_left) {
		damaged(decoder, "its stacks hold far more frames than its size accounts for");
		return;
	}
	decoder->frames_left -= location.second;
	for (uint32_t i = 0; i < location.second; i++)
		importer_push(decoder->importer,
			      decoder->location_frames.items[location.first + i]);
}

static void add_sample(struct decoder *decoder, struct cursor exact, bool grouped)
{
	struct profile *profile = decoder->profile;
	uint32_t labels = profile_add_labels(profile, decoder->labels.items, decoder->labels.len);
	double values[PROFILE_MAX_VALUES];
	bool negative = false;

	if (decoder->values.len != decoder->types.len || !decoder->types.len) {
		damaged(decoder, "a sample's values do not match the sample types");
		return;
	}
	if (exact.size == decoder->values.len * sizeof(double))
		memcpy(decoder->values.items, exact.data, exact.size);
	for (unsigned i = 0; i < profile->value_count; i++) {
		values[i] = decoder->values.items[decoder->kept_types[i]];
		if (!(values[i] < 1e40))
			damaged(decoder, "a value is not a number");
		negative |= values[i] < 0;
		values[i] = fmax(values[i], 0);
	}
	decoder->negative_samples += negative;
	for (uint32_t stack = grouped ? group_stack(profile, &decoder->groups, labels) : 0; stack;
	     stack = profile_stack(profile, stack)->parent)
		importer_push(decoder->importer, profile_stack(profile, stack)->frame);
	importer_add(decoder->importer, labels, values);
}

static void read_sample(struct decoder *decoder, const struct protobuf_field *sample)
{
	struct cursor message = sample->content, exact = { 0 };
	struct protobuf_field field;
	bool grouped = true;
	uint64_t number;

	if (sample->number != PPROF_SAMPLE || decoder->importer->lines.source->failed)
		return;
	decoder->labels.len = decoder->values.len = 0;
	while (next_field(decoder, &message, &field)) {
		if (field.number == PPROF_SAMPLE_LOCATION) {
			while (next_number(decoder, &field.content, &number))
				push_location(decoder, number);
		} else if (field.number == PPROF_SAMPLE_VALUE) {
			while (decoder->values.len <= decoder->types.len &&
			       next_number(decoder, &field.content, &number))
				array_push(&decoder->values, (double)(int64_t)number);
		} else if (field.number == PPROF_SAMPLE_LABEL) {
			read_label(decoder, field.content);
		} else if (field.number == PPROF_SAMPLE_UNGROUPED) {
			grouped = !field.value;
		} else if (field.number == PPROF_SAMPLE_EXACT) {
			exact = field.content;
		}
	}
	add_sample(decoder, exact, grouped);
}

static size_t find_type(const struct decoder *decoder, const char *name, size_t otherwise)
{
	for (size_t i = 0; name && *name && i < decoder->types.len; i++) {
		if (span_is(text_of(decoder, decoder->types.items[i].name), name))
			return i;
	}
	return otherwise;
}

/* The model holds few values, so the one to show takes the last place if it has none. */
static void choose_types(struct decoder *decoder)
{
	struct profile *profile = decoder->profile;
	size_t count = decoder->types.len, shown;

	profile->differential &= count >= 2;
	if (!count)
		return;
	shown = find_type(decoder, text_of(decoder, decoder->default_type).data, count - 1);
	shown = find_type(decoder, decoder->importer->options->sample_type, shown);
	profile->value_count = MIN(count, PROFILE_MAX_VALUES);
	profile->shown = profile->differential ? 1 : MIN(shown, PROFILE_MAX_VALUES - 1);
	for (unsigned i = 0; i < profile->value_count; i++) {
		decoder->kept_types[i] = i == profile->shown && !profile->differential ? shown : i;
		profile->value_types[i] = decoder->types.items[decoder->kept_types[i]];
	}
}

static void pass(struct decoder *decoder,
		 void (*read)(struct decoder *, const struct protobuf_field *))
{
	struct cursor message = decoder->message;
	struct protobuf_field field;

	while (next_field(decoder, &message, &field))
		read(decoder, &field);
}

static int read_pprof(struct importer *importer, struct error *err)
{
	struct source *source = importer->lines.source;
	AUTO(decoder_deinit)
	struct decoder decoder = {
		.importer = importer,
		.profile = importer->profile,
		.mappings = TABLE_OF(struct entry, id),
		.functions = TABLE_OF(struct entry, id),
		.locations = TABLE_OF(struct entry, id),
	};

	if (source_want(source, 1) && !pprof_recognize(source))
		return error_set(err, "expected a pprof profile, but this is not one");
	if (source_want(source, IMPORT_MAX_PPROF + 1))
		return error_set(err, "it is larger than the limit for pprof, %s unpacked",
				 units_size(IMPORT_MAX_PPROF).text);
	decoder.message = cursor_over(source->data, source->size);
	decoder.frames_left = (uint64_t)source->size * MAX_FRAMES_PER_BYTE + IMPORT_MAX_DEPTH;
	pass(&decoder, read_string);
	pass(&decoder, read_definition);
	choose_types(&decoder);
	pass(&decoder, read_location);
	pass(&decoder, read_sample);
	if (decoder.damage)
		return error_set(err, "the pprof profile is damaged: %s", decoder.damage);
	if (decoder.negative_samples)
		log_warning(importer->log, "%s: negative values in %s samples count as zero",
			    importer->name, units_count(decoder.negative_samples).text);
	return 0;
}

static bool fits_schema(const struct protobuf_field *field)
{
	if (field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE)
		return field->type == WIRE_BYTES;
	return field->type == WIRE_VARINT || field->type == WIRE_BYTES;
}

bool pprof_recognize(struct source *source)
{
	struct protobuf_field field;
	struct cursor head;
	bool binary = false;

	source_want(source, RECOGNIZED_SIZE);
	head = cursor_over(source->data, MIN(source->size, RECOGNIZED_SIZE));
	/* Text can pass for protobuf, since a newline is the first field's tag. It has no 0x08. */
	for (size_t i = 0; i < MIN(head.size, 64); i++)
		binary |= head.data[i] <= 0x08;
	for (unsigned fields = 0; binary; fields++) {
		size_t start = head.at;

		/* The head may end within a field, but a field has a number and a usual type. */
		if (!protobuf_next(&head, &field))
			return fields >= 2 && (start == head.size || (head.data[start] & 5) == 0) &&
			       (start == head.size || head.data[start] >> 3);
		if (!fits_schema(&field) || (!fields && field.number > PPROF_DOC_URL))
			break;
	}
	return false;
}

const struct import_format import_pprof = { "pprof", NULL, read_pprof };
