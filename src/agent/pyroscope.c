/*
 * Pyroscope makes a series of every distinct set of labels, a sample's too, and by default allows
 * 5,000 across a fleet. So the labels that change with every process stay behind, and the group
 * frames, which tell the process's name, go as real frames.
 */
#include "agent/pyroscope.h"

#include <ctype.h>

#include "agent/relabel.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/gzip.h"
#include "export/pprof.h"

#define SERVICE_LABEL "service_name"

enum {
	MAX_SAMPLES = 16000,
	/*
	 * Unpacked, in one request. A profile may have 4 MiB, but the rate limiter lets no more
	 * than 2 MiB through at once, and would answer a larger request with 429 for ever.
	 */
	MAX_BYTES = 1 << 20,
	MAX_LABEL_BYTES = 2048,
};

struct encoder {
	struct profile *profile; /* its samples are those of the part being written */
	pyroscope_bodies *bodies;
	struct writer body;
	size_t unpacked; /* of the profiles in `body` */
	const char *name;
	uint32_t series; /* its labels */
};

void pyroscope_bodies_deinit(pyroscope_bodies *bodies)
{
	array_for_each(body, bodies)
		free(*body);
	array_deinit(bodies);
}

static bool stays_behind(const char *key)
{
	static const char *const keys[] = { LABEL_PID, LABEL_THREAD, LABEL_COMM, LABEL_CPU,
					    LABEL_CGROUP };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static uint32_t service_of(struct profile *profile, uint32_t labels)
{
	const char *unit =
		profile_string(profile, profile_label_value(profile, labels, LABEL_UNIT));
	const char *comm =
		profile_string(profile, profile_label_value(profile, labels, LABEL_COMM));
	uint32_t container = profile_label_value(profile, labels, LABEL_CONTAINER);

	if (container)
		return container;
	if (text_ends_with(unit, ".service"))
		return profile_add_string(profile, unit);
	/* Kernel threads come by the hundred: kworker/3:1, ksoftirqd/7. */
	return profile_add_text(profile, comm, strcspn(comm, "/"))
		       ?: profile_add_string(profile, "unknown");
}

static uint32_t series_of(UNUSED const void *context, struct profile *profile, uint32_t id)
{
	AUTO_ARRAY ARRAY(struct label) kept = { 0 };
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);

	for (size_t i = 0; i < count; i++)
		if (!stays_behind(profile_string(profile, labels[i].key)) &&
		    intern_size(&profile->strings, labels[i].value) <= MAX_LABEL_BYTES)
			array_push(&kept, labels[i]);
	if (!profile_label_value(profile, id, SERVICE_LABEL))
		array_push(&kept, (struct label){ profile_add_string(profile, SERVICE_LABEL),
						  service_of(profile, id) });
	return profile_add_labels(profile, kept.items, kept.len);
}

/* A profile's type is NAME:TYPE:UNIT:PERIOD_TYPE:PERIOD_UNIT, and each part must be a word. */
static uint32_t as_word(struct profile *profile, uint32_t string)
{
	const char *text = profile_string(profile, string);
	AUTO_FREE char *word = xasprintf("%s%s", isdigit((unsigned char)*text) ? "_" : "", text);

	for (char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return profile_add_string(profile, word);
}

static const char *name_type(struct profile *profile)
{
	bool is_cpu = profile_find_value(profile, "cpu") >= 0;

	profile->info.event = as_word(profile, profile->info.event);
	for (unsigned i = 0; i < profile->value_count; i++)
		profile->value_types[i].name = as_word(profile, profile->value_types[i].name);
	if (is_cpu)
		return "process_cpu";
	return profile->info.event ? profile_string(profile, profile->info.event) : "samples";
}

static void write_label(struct writer *out, const char *before, const char *key, const char *value)
{
	writer_printf(out, "%s{\"name\":", before);
	text_write_json(out, key);
	writer_string(out, ",\"value\":");
	text_write_json(out, value);
	writer_char(out, '}');
}

static void end_body(struct encoder *encoder)
{
	if (!encoder->body.len)
		return;
	writer_string(&encoder->body, "]}");
	array_push(encoder->bodies, xstrdup(writer_text(&encoder->body)));
	encoder->body.len = 0;
	encoder->unpacked = 0;
}

static void write_series(struct encoder *encoder, const struct writer *message)
{
	const struct profile *profile = encoder->profile;
	AUTO(writer_deinit) struct writer packed = { 0 };
	struct writer *out = &encoder->body;
	size_t count;
	const struct label *labels = profile_labels(profile, encoder->series, &count);

	if (encoder->unpacked + message->len > MAX_BYTES)
		end_body(encoder);
	encoder->unpacked += message->len;
	writer_string(out, out->len ? "," : "{\"series\":[");
	write_label(out, "{\"labels\":[", "__name__", encoder->name);
	for (size_t i = 0; i < count; i++)
		write_label(out, ",", profile_string(profile, labels[i].key),
			    profile_string(profile, labels[i].value));
	writer_string(out, "],\"samples\":[{\"rawProfile\":\"");
	gzip_write(&packed, message->data, message->len);
	base64_write(out, packed.data, packed.len);
	writer_string(out, "\"}]}");
}

/* Writes them as one profile, if they fit in one. */
static bool write_part(struct encoder *encoder, const struct sample *samples, size_t count)
{
	struct profile *profile = encoder->profile;
	AUTO(writer_deinit) struct writer message = { 0 };

	if (count > MAX_SAMPLES)
		return false;
	table_clear(&profile->samples);
	for (size_t i = 0; i < count; i++)
		profile_add(profile, (struct sample_key){ .stack = samples[i].key.stack },
			    samples[i].values);
	pprof_encode(profile, &message);
	if (message.len > MAX_BYTES && count > 1)
		return false;
	write_series(encoder, &message);
	/* Queries take a series's profiles of one millisecond for copies, and read only one. */
	profile->info.start_ns += NS_PER_MS;
	return true;
}

static void write_parts(struct encoder *encoder, const struct sample *samples, size_t count)
{
	if (write_part(encoder, samples, count))
		return;
	write_parts(encoder, samples, count / 2);
	write_parts(encoder, samples + count / 2, count - count / 2);
}

static int compare_series(const void *left, const void *right)
{
	const struct sample_key *a = left, *b = right;

	return a->labels != b->labels ? COMPARE(a->labels, b->labels) : COMPARE(a->stack, b->stack);
}

void pyroscope_encode(struct profile *profile, pyroscope_bodies *bodies)
{
	struct encoder encoder = { profile, bodies, .name = name_type(profile) };
	AUTO_ARRAY ARRAY(struct sample) samples = { 0 };
	uint64_t start_ns = profile->info.start_ns;

	relabel(profile, series_of, NULL);
	for (size_t i = 0; i < profile->samples.len; i++)
		array_push(&samples, *profile_sample(profile, i));
	array_sort(&samples, compare_series);
	profile->info.group_by = 0;
	for (size_t first = 0, end = 0; first < samples.len; first = end) {
		encoder.series = samples.items[first].key.labels;
		while (end < samples.len && samples.items[end].key.labels == encoder.series)
			end++;
		profile->info.start_ns = start_ns;
		write_parts(&encoder, samples.items + first, end - first);
	}
	end_body(&encoder);
	writer_deinit(&encoder.body);
}
