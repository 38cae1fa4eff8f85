/*
 * speedscope's JSON: a table of frames, and profiles that refer to it. A profile lists either
 * stacks with their weights, or the times at which frames open and close.
 */
#include <math.h>

#include "base/text.h"
#include "import/document.h"
#include "import/frame_parse.h"
#include "import/symbol.h"

struct unit {
	const char *written;
	const char *name, *kept; /* the value's type in the profile */
	double scale;		 /* from the written unit to the kept one */
};

struct reader {
	struct importer *importer;
	frame_list frames; /* by the file's index */
	bool is_ours;
	/* Of the profile being read: */
	uint32_t base; /* the stack that its stacks start from */
	uint32_t labels;
	unsigned value;
	double scale;
};

static void reader_deinit(struct reader *reader)
{
	array_deinit(&reader->frames);
}

/* All times get one unit, so that profiles add up and folded text has whole numbers. */
static const struct unit *unit_of(struct json_value profile)
{
	static const struct unit units[] = {
		{ "none", "samples", "count", 1 },
		{ "bytes", "size", "bytes", 1 },
		{ "nanoseconds", "time", "nanoseconds", 1 },
		{ "microseconds", "time", "microseconds", 1 },
		{ "milliseconds", "time", "microseconds", 1e3 },
		{ "seconds", "time", "microseconds", 1e6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcmp(json_text(json_member(profile, "unit")), units[i].written) == 0)
			return &units[i];
	}
	return &units[0];
}

static const char *name_of(struct json_value item)
{
	return json_text(json_member(item, "name"));
}

static uint32_t read_frame(const struct reader *reader, struct json_value json)
{
	struct importer *importer = reader->importer;
	struct span file = span_of(json_text(json_member(json, "file")));
	struct frame frame =
		frame_parse(importer, span_of(*name_of(json) ? name_of(json) : FRAME_NAME_UNKNOWN));
	enum frame_kind kind = symbol_kind_of_file(file);
	bool is_script = kind == FRAME_PYTHON || kind == FRAME_JAVASCRIPT || kind == FRAME_RUBY;

	if (!file.size || frame.file)
		return profile_add_frame(importer->profile, &frame);
	/* We write the module's path where we know no source file. */
	if (reader->is_ours && !kind) {
		frame.module = profile_add_module(
			importer->profile,
			profile_string(importer->profile, importer_string(importer, file)), NULL);
		frame.kind = frame.kind ?: importer_kind(importer, symbol_kind_of_module(file));
		return profile_add_frame(importer->profile, &frame);
	}
	frame.file = importer_string(importer, file);
	frame.kind = frame.kind ?: importer_kind(importer, kind);
	if (importer->options->show_lines)
		document_index(json_member(json, "line"), UINT32_MAX, &frame.line);
	/*
	 * Short names such as `run` repeat across scripts. Our own names have their files already.
	 */
	if (frame.line || (is_script && !reader->is_ours))
		frame.flags |= FRAME_SHOW_SOURCE;
	return profile_add_frame(importer->profile, &frame);
}

static void add(const struct reader *reader, uint32_t stack, double weight)
{
	double values[2] = { 0 };

	/* Rounding hides the error of a binary fraction, as in 0.07 * 1e6. */
	values[reader->value] =
		reader->scale == 1 ? weight : round(weight * reader->scale * 1e3) / 1e3;
	if (values[reader->value] > 0)
		profile_add(reader->importer->profile,
			    (struct sample_key){ .stack = stack, .labels = reader->labels },
			    values);
}

static int read_sampled(const struct reader *reader, struct json_value json, struct error *err)
{
	struct json_value samples = json_member(json, "samples"),
			  weights = json_member(json, "weights");

	for (size_t i = 0; i < json_length(samples); i++) {
		struct json_value frames = json_item(samples, i);
		double weight = json_number(json_item(weights, i));
		uint32_t stack = reader->base, index;

		if (!document_is_amount(weight * reader->scale))
			return error_set(err, "weights[%zu] is not a number of 0 or more", i);
		for (size_t at = 0; at < json_length(frames); at++) {
			if (!document_index(json_item(frames, at), reader->frames.len, &index))
				return error_set(
					err, "samples[%zu] has a frame that is not in the table",
					i);
			stack = profile_add_stack(reader->importer->profile, stack,
						  reader->frames.items[index]);
		}
		add(reader, stack, weight);
	}
	return 0;
}

/* The time in which no frame is open is idle, and is left out. */
static int read_evented(const struct reader *reader, struct json_value json, struct error *err)
{
	struct json_value events = json_member(json, "events");
	struct profile *profile = reader->importer->profile;
	double last = json_number(json_member(json_item(events, 0), "at")), left;
	uint32_t stack = reader->base, index;

	for (size_t i = 0; i < json_length(events); i++) {
		struct json_value event = json_item(events, i);
		double at = json_number(json_member(event, "at"));

		if (!document_is_amount((at - last) * reader->scale))
			return error_set(err, "events[%zu] has no time, or is out of order", i);
		if (!document_index(json_member(event, "frame"), reader->frames.len, &index))
			return error_set(err, "events[%zu] has a frame that is not in the table",
					 i);
		if (stack != reader->base)
			add(reader, stack, at - last);
		last = at;
		if (strcmp(json_text(json_member(event, "type")), "O") == 0)
			stack = profile_add_stack(profile, stack, reader->frames.items[index]);
		else if (stack != reader->base &&
			 profile_stack(profile, stack)->frame == reader->frames.items[index])
			stack = profile_stack(profile, stack)->parent;
		else
			return error_set(err,
					 "events[%zu] closes a frame that is not the innermost", i);
	}
	left = json_number(json_member(json, "endValue")) - last;
	if (stack != reader->base && document_is_amount(left * reader->scale))
		add(reader, stack, left);
	return 0;
}

/* Several profiles are most often threads, so each one's name becomes a root frame. */
static void start_thread(struct reader *reader, struct json_value json)
{
	struct profile *profile = reader->importer->profile;
	struct group_list by_thread = { { GROUP_THREAD }, 1 };
	struct label label = { profile_add_string(profile, LABEL_THREAD),
			       profile_add_string(profile, name_of(json)) };

	reader->labels = profile_add_labels(profile, &label, 1);
	reader->base = group_stack(profile, &by_thread, reader->labels);
	group_list_record(profile, &by_thread);
}

static int read_profile(const struct reader *reader, struct json_value json, struct error *err)
{
	const char *type = json_text(json_member(json, "type"));

	if (strcmp(type, "sampled") == 0)
		return read_sampled(reader, json, err);
	if (strcmp(type, "evented") == 0)
		return read_evented(reader, json, err);
	return error_set(err, "its type is neither `sampled` nor `evented`");
}

typedef ARRAY(struct json_value) value_list;

/* Keeps the profiles that --event-filter names, and of those the ones that measure one thing. */
static int choose_profiles(const struct importer *importer, struct json_value all,
			   value_list *chosen, struct error *err)
{
	const char *wanted = importer->options->event, *unlike = NULL;

	for (size_t i = 0; i < json_length(all); i++) {
		struct json_value json = json_item(all, i);

		if (wanted && strcmp(name_of(json), wanted) != 0)
			continue;
		if (!chosen->len ||
		    strcmp(unit_of(json)->name, unit_of(chosen->items[0])->name) == 0)
			array_push(chosen, json);
		else
			unlike = unlike ?: name_of(json);
	}
	if (!chosen->len)
		return wanted ? error_set(err, "it has no profile named '%s'", wanted)
			      : error_set(err, "it has no `profiles`, as speedscope's files do");
	if (unlike)
		log_warning(
			importer->log,
			"%s: left out the profiles in other units than the first, such as '%s'; --event-filter picks one by its name",
			importer->name, unlike);
	return 0;
}

static int read_profiles(struct reader *reader, const value_list *chosen, struct error *err)
{
	struct profile *profile = reader->importer->profile;
	const struct unit *kept = unit_of(chosen->items[0]);

	array_for_each(json, chosen) {
		if (strcmp(unit_of(*json)->kept, "nanoseconds") == 0)
			kept = unit_of(*json);
	}
	/* That is how we write a differential profile. */
	profile->differential = reader->is_ours && chosen->len == 2;
	profile->shown = profile->differential;
	for (unsigned value = 0; value <= profile->shown; value++)
		profile_set_value_type(profile, value, kept->name, kept->kept);
	for (size_t i = 0; i < chosen->len; i++) {
		const struct unit *unit = unit_of(chosen->items[i]);

		reader->scale = unit->scale * (strcmp(unit->kept, kept->kept) == 0 ? 1 : 1e3);
		if (profile->differential)
			reader->value = i;
		else if (chosen->len > 1)
			start_thread(reader, chosen->items[i]);
		if (read_profile(reader, chosen->items[i], err) < 0)
			return error_prefix(err, "the profile '%s'", name_of(chosen->items[i]));
	}
	return 0;
}

static int read_speedscope(struct importer *importer, struct error *err)
{
	AUTO_PTR(json_document)
	struct json_document *document = document_read_json(importer->lines.source, err);
	AUTO(reader_deinit) struct reader reader = { .importer = importer };
	AUTO_ARRAY value_list chosen = { 0 };
	struct json_value root, frames;

	if (!document)
		return -1;
	root = json_root(document);
	frames = json_member(json_member(root, "shared"), "frames");
	reader.is_ours = text_starts_with(json_text(json_member(root, "exporter")), "bpfflame@");
	for (size_t i = 0; i < json_length(frames); i++)
		array_push(&reader.frames, read_frame(&reader, json_item(frames, i)));
	if (choose_profiles(importer, json_member(root, "profiles"), &chosen, err) < 0)
		return -1;
	return read_profiles(&reader, &chosen, err);
}

const struct import_format import_speedscope = { "speedscope", NULL, read_speedscope };
