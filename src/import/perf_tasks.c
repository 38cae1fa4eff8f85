#include "import/perf_tasks.h"

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	intern_deinit(&tasks->keys);
	array_deinit(&tasks->known);
	writer_deinit(&tasks->scratch);
}

static void write_span(struct writer *out, struct span span)
{
	writer_bytes(out, span.data, span.size);
}

static uint32_t take_string(struct perf_tasks *tasks)
{
	uint32_t id = profile_add_text(tasks->importer->profile, writer_text(&tasks->scratch),
				       tasks->scratch.len);

	tasks->scratch.len = 0;
	return id;
}

static void write_comm(struct writer *out, struct span comm)
{
	for (size_t i = 0; i < comm.size; i++)
		writer_char(out, comm.data[i] == ' ' ? '_' : comm.data[i]);
}

/* `comm`, `comm-PID` or `comm-PID/TID`, with `?` for an ID that perf did not print. */
static uint32_t task_frame(struct perf_tasks *tasks, const struct perf_header *header)
{
	const struct perf_options *options = &tasks->importer->options->perf;
	struct frame frame = { .kind = FRAME_GROUP };

	write_comm(&tasks->scratch, header->comm);
	if (options->pid || options->tid) {
		writer_char(&tasks->scratch, '-');
		write_span(&tasks->scratch, header->pid.size ? header->pid : span_of("?"));
	}
	if (options->tid) {
		writer_char(&tasks->scratch, '/');
		write_span(&tasks->scratch, header->tid.size ? header->tid : span_of("?"));
	}
	frame.name = take_string(tasks);
	return frame.name ? profile_add_frame(tasks->importer->profile, &frame) : 0;
}

static uint32_t task_labels(struct perf_tasks *tasks, const struct perf_header *header)
{
	struct importer *importer = tasks->importer;
	const bool *wanted = importer->options->labels;
	struct label labels[GROUP_KEY_COUNT] = { 0 };
	uint64_t cpu;

	write_comm(&tasks->scratch, header->comm);
	labels[GROUP_COMM].value = take_string(tasks);
	if (wanted[GROUP_PID] && header->pid.size)
		labels[GROUP_PID].value = importer_string(importer, header->pid);
	if (wanted[GROUP_THREAD] && header->tid.size) {
		write_comm(&tasks->scratch, header->comm);
		writer_char(&tasks->scratch, '/');
		write_span(&tasks->scratch, header->tid);
		labels[GROUP_THREAD].value = take_string(tasks);
	}
	if (wanted[GROUP_CPU] && span_to_u64(header->cpu, &cpu)) {
		writer_u64(&tasks->scratch, cpu);
		labels[GROUP_CPU].value = take_string(tasks);
	}
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++)
		labels[key].key = profile_add_string(importer->profile, group_key_name(key));
	return profile_add_labels(importer->profile, labels, GROUP_KEY_COUNT);
}

static void add_to_key(struct writer *key, struct span field, bool wanted)
{
	writer_bytes(key, field.data, wanted ? field.size : 0);
	writer_char(key, '\n');
}

/* The key has only the fields that are shown, so that memory does not follow the others. */
struct perf_task perf_tasks_find(struct perf_tasks *tasks, const struct perf_header *header)
{
	const struct import_options *options = tasks->importer->options;
	struct writer *key = &tasks->scratch;
	uint32_t id;

	add_to_key(key, header->comm, true);
	add_to_key(key, header->pid,
		   options->perf.pid || options->perf.tid || options->labels[GROUP_PID]);
	add_to_key(key, header->tid, options->perf.tid || options->labels[GROUP_THREAD]);
	add_to_key(key, header->cpu, options->labels[GROUP_CPU]);
	id = intern_bytes(&tasks->keys, key->data, key->len);
	key->len = 0;
	if (id > tasks->known.len) {
		struct perf_task task = { .frame = task_frame(tasks, header) };

		task.labels = task_labels(tasks, header);
		array_push(&tasks->known, task);
	}
	return tasks->known.items[id - 1];
}
