/* Only what the samples use is written, each thing when it is first needed. */
#include "export/pprof.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/gzip.h"
#include "export/pprof_addresses.h"
#include "export/protobuf.h"
#include "profile/group.h"
#include "profile/pprof_schema.h"

/* The parts of a message that are compressed apart. */
enum section {
	SECTION_SAMPLES,
	SECTION_LOCATIONS,
	SECTION_FUNCTIONS,
	SECTION_STRINGS,
	SECTION_COUNT
};

struct function_key {
	uint32_t name;
	uint32_t file;
	uint32_t start_line;
};

struct mapping {
	uint32_t module;
	bool has_nameless; /* code that pprof could name by its address */
};

struct encoder {
	const struct profile *profile;
	struct writer *out;
	struct intern strings;	 /* IDs are indexes into the string table */
	struct intern locations; /* of frame IDs, innermost first */
	struct table functions;	 /* of struct function_key; the ID is the index plus one */
	struct table mappings;	 /* of struct mapping; likewise */
	unsigned group_depth;	 /* how many group frames a reader can make from the labels */
	double rounding[PROFILE_MAX_VALUES]; /* carried from sample to sample, so totals hold */
	frame_list frames;
	struct writer message, part; /* scratch */
};

static void encoder_deinit(struct encoder *encoder)
{
	intern_deinit(&encoder->strings);
	intern_deinit(&encoder->locations);
	table_deinit(&encoder->functions);
	table_deinit(&encoder->mappings);
	array_deinit(&encoder->frames);
	writer_deinit(&encoder->message);
	writer_deinit(&encoder->part);
}

static void put_string(struct encoder *encoder, struct writer *out, unsigned field, uint32_t id)
{
	protobuf_number(out, field,
			intern_string(&encoder->strings, profile_string(encoder->profile, id)));
}

static uint64_t id_in(struct table *table, const void *key)
{
	return table_index(table, table_insert(table, key, NULL)) + 1;
}

static void put_sample_type(struct encoder *encoder, struct value_type type)
{
	put_string(encoder, &encoder->message, PPROF_VALUE_TYPE_NAME, type.name);
	put_string(encoder, &encoder->message, PPROF_VALUE_TYPE_UNIT, type.unit);
	protobuf_move(encoder->out, PPROF_SAMPLE_TYPE, &encoder->message);
}

static void put_note(struct encoder *encoder, const char *prefix, const char *value)
{
	AUTO_FREE char *text = xasprintf("%s%s", prefix, value);

	protobuf_number(encoder->out, PPROF_COMMENT, intern_string(&encoder->strings, text));
}

static void put_notes(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct profile_info *info = &profile->info;
	AUTO_FREE char *frequency = xasprintf("%u", info->frequency);

	if (info->target)
		put_note(encoder, PPROF_NOTE_TARGET, profile_string(profile, info->target));
	if (info->event)
		put_note(encoder, PPROF_NOTE_EVENT, profile_string(profile, info->event));
	if (info->group_by)
		put_note(encoder, PPROF_NOTE_GROUP_BY, profile_string(profile, info->group_by));
	if (info->frequency)
		put_note(encoder, PPROF_NOTE_FREQUENCY, frequency);
	if (profile->differential)
		put_note(encoder, PPROF_NOTE_DIFFERENTIAL, "");
	for (size_t i = 0; i < profile->owners.len; i++) {
		const struct owner *owner = table_at(&profile->owners, i);
		AUTO_FREE char *text = xasprintf(
			"%u %" PRIu64 " %u %" PRIu64 " %s", owner->key.user, owner->key.root,
			owner->pid, owner->start_ns, profile_string(profile, owner->key.comm));

		put_note(encoder, PPROF_NOTE_OWNER, text);
	}
}

static struct value_type main_type(const struct profile *profile)
{
	return profile->value_types[profile->shown ?: profile->value_count - 1];
}

struct pprof_period pprof_period_of(const struct profile *profile)
{
	const struct profile_info *info = &profile->info;
	struct value_type main = main_type(profile);
	struct pprof_period period = { profile_string(profile, main.name),
				       profile_string(profile, main.unit), info->period };

	if (text_ends_with(period.unit, "seconds")) {
		period.unit = "nanoseconds";
		if (!period.value && info->frequency && strcmp(period.name, "cpu") == 0)
			period.value = NS_PER_S / info->frequency;
	} else if (info->event) {
		period.name = profile_string(profile, info->event);
		period.unit = "count";
	}
	return period;
}

static void put_period(struct encoder *encoder)
{
	struct pprof_period period = pprof_period_of(encoder->profile);

	protobuf_number(&encoder->message, PPROF_VALUE_TYPE_NAME,
			intern_string(&encoder->strings, period.name));
	protobuf_number(&encoder->message, PPROF_VALUE_TYPE_UNIT,
			intern_string(&encoder->strings, period.unit));
	protobuf_move(encoder->out, PPROF_PERIOD_TYPE, &encoder->message);
	protobuf_number(encoder->out, PPROF_PERIOD, period.value);
}

static void put_header(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	for (unsigned i = 0; i < profile->value_count; i++)
		put_sample_type(encoder, profile->value_types[i]);
	put_string(encoder, encoder->out, PPROF_DEFAULT_SAMPLE_TYPE, main_type(profile).name);
	put_period(encoder);
	protobuf_number(encoder->out, PPROF_TIME_NANOS, profile->info.start_ns);
	protobuf_number(encoder->out, PPROF_DURATION_NANOS, profile->info.duration_ns);
	put_notes(encoder);
}

static const struct frame *frame_at(const struct encoder *encoder, size_t depth)
{
	return profile_frame(encoder->profile, encoder->frames.items[depth]);
}

/* A nameless frame is always a location of its own, which packed addresses rely on. */
static bool is_inlined_into(const struct frame *inner, const struct frame *outer)
{
	return (inner->flags & FRAME_INLINED) && inner->module == outer->module &&
	       !((inner->flags | outer->flags) & FRAME_NAMELESS) && outer->kind != FRAME_GROUP &&
	       outer->kind != FRAME_MARKER;
}

static void put_stack(struct encoder *encoder, uint32_t stack)
{
	frame_list *frames = &encoder->frames;
	size_t groups = 0;

	frames->len = 0;
	for (; stack; stack = profile_stack(encoder->profile, stack)->parent) {
		array_push(frames, profile_stack(encoder->profile, stack)->frame);
		groups = frame_at(encoder, frames->len - 1)->kind == FRAME_GROUP ? groups + 1 : 0;
	}
	if (groups == encoder->group_depth)
		frames->len -= groups;
	else
		protobuf_number(&encoder->message, PPROF_SAMPLE_UNGROUPED,
				encoder->group_depth > 0);
	for (size_t first = 0, end = 1; first < frames->len; first = end++) {
		while (end < frames->len &&
		       is_inlined_into(frame_at(encoder, end - 1), frame_at(encoder, end)))
			end++;
		protobuf_varint(&encoder->part,
				intern_bytes(&encoder->locations, &frames->items[first],
					     (end - first) * sizeof(uint32_t)));
	}
	protobuf_move(&encoder->message, PPROF_SAMPLE_LOCATION, &encoder->part);
}

static void put_values(struct encoder *encoder, const double *values)
{
	unsigned count = encoder->profile->value_count;
	bool exact = true;

	for (unsigned i = 0; i < count; i++) {
		double whole = floor(values[i]);

		encoder->rounding[i] += values[i] - whole;
		if (encoder->rounding[i] >= 0.5) {
			encoder->rounding[i]--;
			whole++;
		}
		exact &= whole == values[i] && whole < 0x1p63;
		protobuf_varint(&encoder->part, whole < 0x1p63 ? (int64_t)whole : INT64_MAX);
	}
	protobuf_move(&encoder->message, PPROF_SAMPLE_VALUE, &encoder->part);
	if (!exact)
		protobuf_bytes(&encoder->message, PPROF_SAMPLE_EXACT, values,
			       count * sizeof(*values));
}

static void put_labels(struct encoder *encoder, uint32_t id)
{
	size_t count;
	const struct label *labels = profile_labels(encoder->profile, id, &count);

	for (size_t i = 0; i < count; i++) {
		put_string(encoder, &encoder->part, PPROF_LABEL_KEY, labels[i].key);
		put_string(encoder, &encoder->part, PPROF_LABEL_STRING, labels[i].value);
		protobuf_move(&encoder->message, PPROF_SAMPLE_LABEL, &encoder->part);
	}
}

static void put_samples(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	AUTO(table_deinit) struct table sums = TABLE_OF(struct sample, key);

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		struct sample_key key = sample->key;
		struct sample *sum;

		key.interval = 0;
		sum = table_insert(&sums, &key, NULL);
		for (unsigned value = 0; value < profile->value_count; value++)
			sum->values[value] += sample->values[value];
	}
	for (size_t i = 0; i < sums.len; i++) {
		const struct sample *sample = table_at(&sums, i);

		put_stack(encoder, sample->key.stack);
		put_values(encoder, sample->values);
		put_labels(encoder, sample->key.labels);
		protobuf_move(encoder->out, PPROF_SAMPLE, &encoder->message);
	}
}

/*
 * pprof tells instructions apart by address alone, so each file is given a terabyte of its own.
 * The low 40 bits of an address stay those that the linker gave it.
 */
static uint64_t bias_of(size_t mapping_index)
{
	return (uint64_t)mapping_index << 40;
}

static void put_line(struct encoder *encoder, const struct frame *frame)
{
	bool nameless = frame->flags & FRAME_NAMELESS;
	const struct function_key function = { frame->name, frame->file,
					       nameless ? 0 : frame->start };

	protobuf_number(&encoder->part, PPROF_LINE_NUMBER, frame->line);
	protobuf_number(&encoder->part, PPROF_LINE_KIND, frame->kind + 1);
	protobuf_number(&encoder->part, PPROF_LINE_FLAGS, frame->flags);
	if (nameless && frame->start && frame->address)
		protobuf_number(&encoder->part, PPROF_LINE_NAMELESS_START,
				frame->address - frame->start + 1);
	else if (nameless)
		protobuf_number(&encoder->part, PPROF_LINE_NAMELESS_ADDRESS, frame->start);
	protobuf_number(&encoder->part, PPROF_LINE_FUNCTION, id_in(&encoder->functions, &function));
	protobuf_move(&encoder->message, PPROF_LOCATION_LINE, &encoder->part);
}

/* The IDs come last. The fields that repeat then form one run, which compresses better. */
static void put_location(struct encoder *encoder, uint32_t id)
{
	const uint32_t *frames = (const void *)intern_get(&encoder->locations, id);
	const struct frame *leaf = profile_frame(encoder->profile, frames[0]);

	if (leaf->module) {
		struct mapping *mapping = table_insert(&encoder->mappings, &leaf->module, NULL);
		size_t index = table_index(&encoder->mappings, mapping);

		mapping->has_nameless |= leaf->address && (leaf->flags & FRAME_NAMELESS);
		protobuf_number(&encoder->message, PPROF_LOCATION_MAPPING, index + 1);
		if (leaf->address)
			protobuf_number(&encoder->message, PPROF_LOCATION_ADDRESS,
					bias_of(index) + leaf->address);
	}
	for (size_t i = 0; i < intern_size(&encoder->locations, id) / sizeof(*frames); i++)
		put_line(encoder, profile_frame(encoder->profile, frames[i]));
	protobuf_number(&encoder->message, PPROF_ID, id);
	protobuf_move(encoder->out, PPROF_LOCATION, &encoder->message);
}

/* There is no system name: given one that equals the name, pprof shortens `<module>` to nothing. */
static void put_function(struct encoder *encoder, size_t index)
{
	const struct function_key *function = table_at(&encoder->functions, index);

	protobuf_number(&encoder->message, PPROF_ID, index + 1);
	put_string(encoder, &encoder->message, PPROF_FUNCTION_NAME, function->name);
	put_string(encoder, &encoder->message, PPROF_FUNCTION_FILE, function->file);
	protobuf_number(&encoder->message, PPROF_FUNCTION_START_LINE, function->start_line);
	protobuf_move(encoder->out, PPROF_FUNCTION, &encoder->message);
}

static const struct module *module_at(const struct encoder *encoder, size_t index)
{
	return profile_module(encoder->profile,
			      ((struct mapping *)table_at(&encoder->mappings, index))->module);
}

static void put_mapping(struct encoder *encoder, size_t index)
{
	const struct module *module = module_at(encoder, index);
	const struct mapping *mapping = table_at(&encoder->mappings, index);
	uint64_t start = bias_of(index) + module->segment.address;

	protobuf_number(&encoder->message, PPROF_ID, index + 1);
	if (module->segment.size) {
		protobuf_number(&encoder->message, PPROF_MAPPING_START, start);
		protobuf_number(&encoder->message, PPROF_MAPPING_LIMIT,
				start + module->segment.size);
		protobuf_number(&encoder->message, PPROF_MAPPING_OFFSET, module->segment.offset);
		protobuf_number(&encoder->message, PPROF_MAPPING_BIAS, bias_of(index) + 1);
	}
	put_string(encoder, &encoder->message, PPROF_MAPPING_FILE, module->path);
	put_string(encoder, &encoder->message, PPROF_MAPPING_BUILD_ID, module->build_id);
	/* Without these, pprof looks for the file and names all of its frames again. */
	for (unsigned field = PPROF_MAPPING_HAS_FUNCTIONS; field <= PPROF_MAPPING_HAS_INLINES;
	     field++)
		protobuf_number(&encoder->message, field, !mapping->has_nameless);
	protobuf_move(encoder->out, PPROF_MAPPING, &encoder->message);
}

/* pprof takes the first mapping for the main program. */
static void put_mappings(struct encoder *encoder)
{
	for (int programs = 1; programs >= 0; programs--) {
		for (size_t i = 0; i < encoder->mappings.len; i++) {
			const char *path =
				profile_string(encoder->profile, module_at(encoder, i)->path);

			if ((path[0] == '/' && !strstr(text_basename(path), ".so")) == programs)
				put_mapping(encoder, i);
		}
	}
}

/* `ends` gets the length of `out` after each section. */
static void encode(const struct profile *profile, struct writer *out, size_t ends[SECTION_COUNT])
{
	AUTO(encoder_deinit)
	struct encoder encoder = {
		.profile = profile,
		.out = out,
		.functions = TABLE_OF_KEYS(struct function_key),
		.mappings = TABLE_OF(struct mapping, module),
	};
	struct group_list groups;

	if (group_list_parse(profile_string(profile, profile->info.group_by), &groups, NULL) == 0)
		encoder.group_depth = groups.count;
	put_header(&encoder);
	put_samples(&encoder);
	ends[SECTION_SAMPLES] = out->len;
	for (uint32_t id = 1; id < intern_count(&encoder.locations); id++)
		put_location(&encoder, id);
	ends[SECTION_LOCATIONS] = out->len;
	for (size_t i = 0; i < encoder.functions.len; i++)
		put_function(&encoder, i);
	put_mappings(&encoder);
	ends[SECTION_FUNCTIONS] = out->len;
	for (uint32_t id = 0; id < intern_count(&encoder.strings); id++)
		protobuf_bytes(out, PPROF_STRING, intern_get(&encoder.strings, id),
			       intern_size(&encoder.strings, id));
	ends[SECTION_STRINGS] = out->len;
}

void pprof_encode(const struct profile *profile, struct writer *out)
{
	size_t ends[SECTION_COUNT];

	encode(profile, out, ends);
}

void pprof_write(const struct profile *profile, struct writer *out)
{
	AUTO(writer_deinit) struct writer message = { 0 };
	size_t ends[SECTION_COUNT];

	encode(profile, &message, ends);
	gzip_write_sections(out, message.data, ends, SECTION_COUNT);
}

/* False, with nothing written, if there is nothing to pack or a reader would refuse the result. */
static bool write_packed(const struct profile *profile, struct writer *out)
{
	AUTO(packed_addresses_deinit) struct packed_addresses packed = { 0 };
	AUTO(writer_deinit) struct writer message = { 0 };
	size_t ends[SECTION_COUNT + PACKED_STREAM_COUNT];

	if (!packed_addresses_make(&packed, profile))
		return false;
	encode(packed.plain, &message, ends);
	for (int stream = 0; stream < PACKED_STREAM_COUNT; stream++) {
		protobuf_move(&message, PPROF_PACKED_STREAMS + stream, &packed.streams[stream]);
		ends[SECTION_COUNT + stream] = message.len;
	}
	if (packed.frames > (uint64_t)message.len * PPROF_MAX_FRAMES_PER_BYTE)
		return false;
	gzip_write_sections(out, message.data, ends, ARRAY_SIZE(ends));
	return true;
}

void pprof_write_packed(const struct profile *profile, struct writer *out)
{
	if (!write_packed(profile, out))
		pprof_write(profile, out);
}
