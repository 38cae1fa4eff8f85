/*
 * Pyroscope makes a series of every distinct set of labels, a sample's too, and its older storage
 * allows 5,000 across a fleet. So the labels that change with every process stay behind, and the
 * group frames, which tell the process's name, go as real frames.
 *
 * Pyroscope has no way to mark a request as a repeat. Its current storage counts both copies until
 * it compacts them into one block, and for good if it never does. So each request comes with a
 * query for its series at its millisecond, which tells whether a failed request arrived after all.
 */
#include "agent/pyroscope.h"

#include <math.h>
#include <zlib.h>

#include "agent/push_series.h"
#include "agent/relabel.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/gzip.h"
#include "export/pprof.h"
#include "export/protobuf.h"
#include "import/protobuf.h"

/* The fields of querier.v1's SelectMergeStacktraces. */
enum {
	QUERY_PROFILE_TYPE = 1,
	QUERY_SELECTOR = 2,
	QUERY_START_MS = 3,
	QUERY_END_MS = 4,
	QUERY_MAX_NODES = 5,
	ANSWER_FLAME_GRAPH = 1,
	FLAME_GRAPH_TOTAL = 3,
};

struct encoder {
	struct profile *profile; /* its samples are those of the part being written */
	const char *name;
	struct table keys; /* of uint32_t: the keys of all the series' labels */
};

static bool stays_behind(const char *key)
{
	static const char *const keys[] = { LABEL_PID, LABEL_THREAD, LABEL_COMM, LABEL_CPU,
					    LABEL_CGROUP };

	return text_is_among(key, keys, ARRAY_SIZE(keys));
}

static uint32_t series_of(UNUSED const void *context, struct profile *profile, uint32_t id)
{
	AUTO_ARRAY ARRAY(struct label) kept = { 0 };
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);

	for (size_t i = 0; i < count; i++)
		if (!stays_behind(profile_string(profile, labels[i].key)) &&
		    intern_size(&profile->strings, labels[i].value) <= PUSH_MAX_LABEL_BYTES)
			array_push(&kept, labels[i]);
	if (!profile_label_value(profile, id, PUSH_SERVICE_LABEL))
		array_push(&kept, (struct label){ profile_add_string(profile, PUSH_SERVICE_LABEL),
						  push_service_of(profile, id) });
	return profile_add_labels(profile, kept.items, kept.len);
}

static const char *name_type(struct profile *profile)
{
	push_simplify_types(profile);
	if (profile_find_value(profile, "cpu") >= 0)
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

static void write_body(const struct encoder *encoder, uint32_t series, const struct writer *message,
		       struct push_request *request)
{
	const struct profile *profile = encoder->profile;
	AUTO(writer_deinit) struct writer packed = { 0 };
	struct writer *out = &request->body;
	size_t count;
	const struct label *labels = profile_labels(profile, series, &count);

	write_label(out, "{\"series\":[{\"labels\":[", "__name__", encoder->name);
	for (size_t i = 0; i < count; i++) {
		size_t start = out->len;

		write_label(out, ",", profile_string(profile, labels[i].key),
			    profile_string(profile, labels[i].value));
		/* A sum, since the order of labels differs from profile to profile. */
		request->series += crc32(0, (const Bytef *)out->data + start, out->len - start);
	}
	writer_string(out, "],\"samples\":[{\"rawProfile\":\"");
	gzip_write(&packed, message->data, message->len);
	base64_write(out, packed.data, packed.len);
	writer_string(out, "\"}]}]}");
}

/* It also says which labels the series lacks, or it would match one that has those as well. */
static void write_selector(const struct encoder *encoder, uint32_t series, struct writer *out)
{
	const struct profile *profile = encoder->profile;

	writer_char(out, '{');
	for (size_t i = 0; i < encoder->keys.len; i++) {
		const char *key = profile_string(profile, *(uint32_t *)table_at(&encoder->keys, i));
		const char *at = profile_string(profile, profile_label_value(profile, series, key));

		writer_printf(out, "%s%s=\"", i ? "," : "", key);
		for (; *at; at++) {
			if (*at == '"' || *at == '\\')
				writer_char(out, '\\');
			writer_char(out, *at);
		}
		writer_char(out, '"');
	}
	writer_char(out, '}');
}

static void write_query(const struct encoder *encoder, const struct push_slice *slice,
			struct push_request *request)
{
	const struct profile *profile = encoder->profile;
	unsigned last = profile->value_count - 1;
	struct pprof_period period = pprof_period_of(profile);
	AUTO(writer_deinit) struct writer text = { 0 };
	double total = profile_total(profile, last);

	writer_printf(&text, "%s:%s:%s:%s:%s", encoder->name,
		      profile_string(profile, profile->value_types[last].name),
		      profile_string(profile, profile->value_types[last].unit), period.name,
		      period.unit);
	protobuf_move(&request->query, QUERY_PROFILE_TYPE, &text);
	write_selector(encoder, slice->series, &text);
	protobuf_move(&request->query, QUERY_SELECTOR, &text);
	protobuf_number(&request->query, QUERY_START_MS, slice->start_ns / NS_PER_MS);
	protobuf_number(&request->query, QUERY_END_MS, slice->start_ns / NS_PER_MS + 1);
	protobuf_number(&request->query, QUERY_MAX_NODES, 1);
	request->total = (uint64_t)fmin(fmax(total, 0), 0x1p62);
}

static bool encode_slice(void *context, const struct push_slice *slice,
			 struct push_request *request)
{
	struct encoder *encoder = context;
	struct profile *profile = encoder->profile;
	AUTO(writer_deinit) struct writer message = { 0 };

	table_clear(&profile->samples);
	for (size_t i = 0; i < slice->count; i++) {
		const struct sample *sample = &slice->samples[i].sample;

		profile_add(profile, (struct sample_key){ .stack = sample->key.stack },
			    sample->values);
	}
	profile->info.start_ns = slice->start_ns;
	pprof_encode(profile, &message);
	if (message.len > PUSH_MAX_BYTES && slice->count > 1)
		return false;
	write_body(encoder, slice->series, &message, request);
	write_query(encoder, slice, request);
	return true;
}

static void encode(struct profile *profile, push_request_list *requests)
{
	struct encoder encoder = { profile, name_type(profile), TABLE_OF_KEYS(uint32_t) };
	AUTO_ARRAY push_sample_list samples = { 0 };

	relabel(profile, series_of, NULL);
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		size_t count;
		const struct label *labels = profile_labels(profile, sample->key.labels, &count);

		array_push(&samples, (struct push_sample){ sample->key.labels, *sample });
		for (size_t label = 0; label < count; label++)
			table_insert(&encoder.keys, &labels[label].key, NULL);
	}
	profile->info.group_by = 0;
	push_series_encode(&samples, profile->info.start_ns, encode_slice, &encoder, requests);
	table_deinit(&encoder.keys);
}

/* A 5xx can come after the profile was stored: from a proxy, or if the write was only slow. */
static enum push_outcome read_push_answer(UNUSED const struct push_request *request,
					  struct http_response *response, struct error *err)
{
	if (response->status / 100 == 2)
		return PUSH_ACCEPTED;
	push_describe_failure(response, writer_text(&response->body), err);
	if (response->status == 429)
		return PUSH_TRY_AGAIN;
	return response->status == 408 || response->status >= 500 ? PUSH_IN_DOUBT : PUSH_REFUSED;
}

static bool read_total(const struct writer *body, uint64_t *total)
{
	struct cursor answer = cursor_over(body->data, body->len);
	struct protobuf_field graph, field;

	while (protobuf_next(&answer, &graph)) {
		if (graph.number != ANSWER_FLAME_GRAPH || graph.type != WIRE_BYTES)
			continue;
		while (protobuf_next(&graph.content, &field))
			if (field.number == FLAME_GRAPH_TOTAL)
				*total = field.value;
		return !graph.content.failed;
	}
	return false;
}

static enum push_outcome read_query_answer(const struct push_request *request,
					   struct http_response *response, struct error *err)
{
	enum push_outcome outcome = read_push_answer(request, response, err);
	uint64_t total = 0;

	if (outcome != PUSH_ACCEPTED)
		return outcome == PUSH_REFUSED ? PUSH_REFUSED : PUSH_IN_DOUBT;
	if (read_total(&response->body, &total))
		return total >= request->total ? PUSH_ACCEPTED : PUSH_TRY_AGAIN;
	error_set(err, "the answer is not a flame graph");
	return PUSH_REFUSED;
}

const struct push_format pyroscope_format = {
	.detail = DETAIL_NONE,
	.encode = encode,
	.push = { "/push.v1.PusherService/Push",
		  { "Content-Type: application/json", "Connect-Protocol-Version: 1" },
		  read_push_answer },
	.query = { "/querier.v1.QuerierService/SelectMergeStacktraces",
		   { "Content-Type: application/proto", "Connect-Protocol-Version: 1" },
		   read_query_answer },
};
