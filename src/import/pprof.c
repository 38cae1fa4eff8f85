/*
 * pprof's profile.proto. Fields come in any order and refer to one another, so the message is read
 * in passes: strings, then mappings and functions, then locations, then samples.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "import/pprof_addresses.h"
#include "import/pprof_decoder.h"

enum {
	RECOGNIZED_SIZE = 4096,
	MAX_SAMPLE_TYPES = 1024,
};

static void read_string(struct pprof_decoder *decoder, const struct protobuf_field *field)
{
	if (field->number == PPROF_STRING)
		array_push(&decoder->strings,
			   profile_add_text(decoder->profile, (const char *)field->content.data,
					    field->content.size));
}

static void read_owner(struct profile *profile, const char *text)
{
	struct owner owner = { 0 };
	char *rest;

	owner.key.user = strtoul(text, &rest, 10);
	owner.key.root = strtoull(rest, &rest, 10);
	owner.pid = strtoul(rest, &rest, 10);
	owner.start_ns = strtoull(rest, &rest, 10);
	if (*rest != ' ')
		return;
	owner.key.comm = profile_add_string(profile, rest + 1);
	profile_add_owner(profile, owner);
}

static void read_comment(struct pprof_decoder *decoder, uint64_t index)
{
	struct profile *profile = decoder->profile;
	struct span text = pprof_text(decoder, pprof_string_at(decoder, index));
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
	} else if (span_cut_prefix(&text, PPROF_NOTE_OWNER)) {
		read_owner(profile, text.data);
	} else if (span_is(text, PPROF_NOTE_DIFFERENTIAL)) {
		profile->differential = true;
	}
}

static void read_definition(struct pprof_decoder *decoder, const struct protobuf_field *field)
{
	struct profile_info *info = &decoder->profile->info;
	struct cursor content = field->content;
	uint64_t positive = field->value <= INT64_MAX ? field->value : 0, index;
	struct value_type type;

	switch (field->number) {
	case PPROF_SAMPLE_TYPE:
		type.name = pprof_string_in(decoder, content, PPROF_VALUE_TYPE_NAME);
		type.unit = pprof_string_in(decoder, content, PPROF_VALUE_TYPE_UNIT);
		array_push(&decoder->types, type);
		if (decoder->types.len > MAX_SAMPLE_TYPES)
			pprof_damaged(decoder, "it has over a thousand sample types");
		break;
	case PPROF_MAPPING:
		pprof_read_mapping(decoder, content);
		break;
	case PPROF_FUNCTION:
		pprof_read_function(decoder, content);
		break;
	case PPROF_COMMENT:
		while (pprof_next_number(decoder, &content, &index))
			read_comment(decoder, index);
		break;
	case PPROF_DEFAULT_SAMPLE_TYPE:
		decoder->default_type = pprof_string_at(decoder, field->value);
		break;
	case PPROF_TIME_NANOS:
		info->start_ns = positive;
		break;
	case PPROF_DURATION_NANOS:
		info->duration_ns = positive;
		break;
	case PPROF_PERIOD_TYPE:
		decoder->period_unit = pprof_string_in(decoder, content, PPROF_VALUE_TYPE_UNIT);
		break;
	case PPROF_PERIOD:
		info->period = positive;
		break;
	case PPROF_PACKED_STREAMS ... PPROF_PACKED_STREAMS + PACKED_STREAM_COUNT - 1:
		decoder->unpacker->streams[field->number - PPROF_PACKED_STREAMS] = content;
		decoder->unpacker->is_packed = decoder->importer->options->detail != DETAIL_NONE;
		break;
	default:
		break;
	}
}

static void read_label(struct pprof_decoder *decoder, struct cursor message)
{
	struct label label = { pprof_string_in(decoder, message, PPROF_LABEL_KEY),
			       pprof_string_in(decoder, message, PPROF_LABEL_STRING) };
	int64_t number = (int64_t)pprof_number_in(decoder, message, PPROF_LABEL_NUMBER);

	if (!label.value && (number || pprof_number_in(decoder, message, PPROF_LABEL_UNIT))) {
		char digits[24];

		snprintf(digits, sizeof(digits), "%" PRId64, number);
		label.value = profile_add_string(decoder->profile, digits);
	}
	array_for_each(other, &decoder->labels) {
		if (other->key == label.key)
			return;
	}
	if (decoder->labels.len == IMPORT_MAX_LABELS)
		pprof_damaged(decoder, "a sample has more labels than the limit");
	if (label.key)
		array_push(&decoder->labels, label);
}

static void push_location(struct pprof_decoder *decoder, uint64_t id)
{
	struct pprof_entry location = pprof_look_up(decoder, &decoder->locations, id);
	const size_t position = decoder->importer->frames.len;

	if (!pprof_spend_frames(decoder, location.second))
		return;
	if (decoder->unpacker->is_packed && location.second == 1 && position < IMPORT_MAX_DEPTH &&
	    (profile_frame(decoder->profile, decoder->location_frames.items[location.first])
		     ->flags &
	     FRAME_NAMELESS))
		array_push(
			&decoder->unpacker->slots,
			(struct packed_slot){ .position = position, .location = location.first });
	for (uint32_t i = 0; i < location.second; i++)
		importer_push(decoder->importer,
			      decoder->location_frames.items[location.first + i]);
}

static void add_sample(struct pprof_decoder *decoder)
{
	const struct cursor exact = decoder->exact;
	struct profile *profile = decoder->profile;
	uint32_t labels = profile_add_labels(profile, decoder->labels.items, decoder->labels.len);
	double values[PROFILE_MAX_VALUES];
	bool negative = false;

	if (decoder->values.len != decoder->types.len || !decoder->types.len) {
		pprof_damaged(decoder, "a sample's values do not match the sample types");
		return;
	}
	if (exact.data && exact.size == decoder->values.len * sizeof(double))
		memcpy(decoder->values.items, exact.data, exact.size);
	for (unsigned i = 0; i < profile->value_count; i++) {
		values[i] = decoder->values.items[decoder->kept_types[i]];
		if (!(values[i] < 1e40))
			pprof_damaged(decoder, "a value is not a number");
		negative |= values[i] < 0;
		values[i] = fmax(values[i], 0);
	}
	decoder->negative_samples += negative;
	for (uint32_t stack = decoder->is_grouped ? group_stack(profile, &decoder->groups, labels)
						  : 0;
	     stack; stack = profile_stack(profile, stack)->parent)
		importer_push(decoder->importer, profile_stack(profile, stack)->frame);
	importer_add(decoder->importer, labels, values);
}

static void read_sample(struct pprof_decoder *decoder, const struct protobuf_field *sample)
{
	struct cursor message = sample->content;
	struct protobuf_field field;
	uint64_t number;

	if (sample->number != PPROF_SAMPLE || decoder->importer->lines.source->failed)
		return;
	decoder->labels.len = decoder->values.len = decoder->unpacker->slots.len = 0;
	decoder->exact = (struct cursor){ 0 };
	decoder->is_grouped = true;
	while (pprof_next_field(decoder, &message, &field)) {
		if (field.number == PPROF_SAMPLE_LOCATION) {
			while (pprof_next_number(decoder, &field.content, &number))
				push_location(decoder, number);
		} else if (field.number == PPROF_SAMPLE_VALUE) {
			while (decoder->values.len <= decoder->types.len &&
			       pprof_next_number(decoder, &field.content, &number))
				array_push(&decoder->values, (double)(int64_t)number);
		} else if (field.number == PPROF_SAMPLE_LABEL) {
			read_label(decoder, field.content);
		} else if (field.number == PPROF_SAMPLE_UNGROUPED) {
			decoder->is_grouped = !field.value;
		} else if (field.number == PPROF_SAMPLE_EXACT) {
			decoder->exact = field.content;
		}
	}
	if (decoder->unpacker->slots.len)
		pprof_unpack_sample(decoder, add_sample);
	else
		add_sample(decoder);
}

static size_t find_type(const struct pprof_decoder *decoder, const char *name, size_t otherwise)
{
	for (size_t i = 0; name && *name && i < decoder->types.len; i++) {
		if (span_is(pprof_text(decoder, decoder->types.items[i].name), name))
			return i;
	}
	return otherwise;
}

/* The model holds few values, so the one to show takes the last place if it has none. */
static void choose_types(struct pprof_decoder *decoder)
{
	struct profile *profile = decoder->profile;
	size_t count = decoder->types.len, shown;

	profile->differential &= count >= 2;
	if (!count)
		return;
	shown = find_type(decoder, pprof_text(decoder, decoder->default_type).data, count - 1);
	shown = find_type(decoder, decoder->importer->options->sample_type, shown);
	profile->value_count = MIN(count, PROFILE_MAX_VALUES);
	profile->shown = profile->differential ? 1 : MIN(shown, PROFILE_MAX_VALUES - 1);
	for (unsigned i = 0; i < profile->value_count; i++) {
		decoder->kept_types[i] = i == profile->shown && !profile->differential ? shown : i;
		profile->value_types[i] = decoder->types.items[decoder->kept_types[i]];
	}
}

/* The model keeps a clock's period in nanoseconds. */
static void scale_period(struct pprof_decoder *decoder)
{
	static const char *const units[] = { "microseconds", "milliseconds", "seconds" };
	uint64_t factor = 1;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		factor *= 1000;
		if (span_is(pprof_text(decoder, decoder->period_unit), units[i]))
			decoder->profile->info.period *= factor;
	}
}

static void pass(struct pprof_decoder *decoder,
		 void (*read)(struct pprof_decoder *, const struct protobuf_field *))
{
	struct cursor message = decoder->message;
	struct protobuf_field field;

	while (pprof_next_field(decoder, &message, &field))
		read(decoder, &field);
}

static int read_pprof(struct importer *importer, struct error *err)
{
	struct source *source = importer->lines.source;
	AUTO(pprof_unpacker_deinit) struct pprof_unpacker unpacker = { 0 };
	AUTO(pprof_decoder_deinit)
	struct pprof_decoder decoder = {
		.importer = importer,
		.profile = importer->profile,
		.unpacker = &unpacker,
		.mappings = TABLE_OF(struct pprof_entry, id),
		.functions = TABLE_OF(struct pprof_entry, id),
		.locations = TABLE_OF(struct pprof_entry, id),
	};

	if (source_want(source, 1) && !pprof_recognize(source))
		return error_set(err, "expected a pprof profile, but this is not one");
	if (source_want(source, IMPORT_MAX_PPROF + 1))
		return error_set(err, "it is larger than the limit for pprof, %s unpacked",
				 units_size(IMPORT_MAX_PPROF).text);
	decoder.message = cursor_over(source->data, source->size);
	decoder.frames_left = (uint64_t)source->size * PPROF_MAX_FRAMES_PER_BYTE + IMPORT_MAX_DEPTH;
	pass(&decoder, read_string);
	pass(&decoder, read_definition);
	choose_types(&decoder);
	scale_period(&decoder);
	pass(&decoder, pprof_read_location);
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
