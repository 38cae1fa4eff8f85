/* V8's row in the table of runtimes. docs/node.md says how its stacks are read. */
#include "base/clock.h"
#include "base/cursor.h"
#include "process/status.h"
#include "runtime/maps.h"
#include "runtime/v8/code_log.h"
#include "runtime/v8/site.h"

/* A read that meets a minor collection at work fails, and the walker will not ask again. */
#define READ_ATTEMPTS 4
/* Too short for the collector to move an object, and for another to take its place. */
#define BRIEF_READ_NS (NS_PER_MS / 2)
/* Too short for V8 to run a full collection, and then compile other code into the freed space. */
#define FRESH_COPY_NS (5 * NS_PER_MS)

static struct name_key key_of(uint64_t id)
{
	return (struct name_key){ id, RUNTIME_v8, 0 };
}

static enum attach_result attach(struct runtime_attachment *attachment)
{
	const struct v8_build *build = RUNTIME_OWN(struct v8_build, &attachment->build);
	struct v8_frame_layout *frames = RUNTIME_OWN(struct v8_frame_layout, &attachment->process);
	struct v8_reader *reader = xcalloc(1, sizeof(*reader));

	reader->heap.layout = &build->layout;
	reader->heap.memory = attachment->memory;
	if (binary_read(attachment->binary, build->opcode_sizes_offset, reader->heap.opcode_sizes,
			build->opcode_count * V8_OPCODE_WIDTHS))
		reader->heap.opcode_count = build->opcode_count;
	v8_lines_init(&reader->lines);
	name_cache_init(&reader->known);
	attachment->state = reader;
	*frames = build->layout.frames;
	frames->code_log = v8_find_code_log(&attachment->memory);
	attachment->process.base = attachment->bias + build->collector;
	attachment->reuse.most_age_ns = FRESH_COPY_NS;
	/* By offset, since V8 may map the built-ins once more beside each thread's own code. */
	code_claims_add(&attachment->claims, binary_id(attachment->binary), build->builtins_offset,
			build->builtins_offset + build->layout.frames.builtins_size);
	attachment->claims.anonymous = true;
	return ATTACH_DONE;
}

static void detach(struct runtime_attachment *attachment)
{
	struct v8_reader *reader = attachment->state;

	v8_lines_deinit(&reader->lines);
	name_cache_deinit(&reader->known);
	free(reader);
}

static bool have_same_bytes(const struct writer *a, const struct writer *b)
{
	return a->len && a->len == b->len && !memcmp(a->data, b->data, a->len);
}

/* What was read may then be the functions of a worker that has taken over its pages. */
static bool has_worker_ended(const struct v8_site_record *record)
{
	return record->worker && !task_exists((pid_t)(uint32_t)record->worker);
}

static bool may_have_been_collected(const struct runtime_attachment *attachment,
				    const struct v8_site_record *record)
{
	uint32_t count;

	return record->count_address &&
	       (!process_memory_read(&attachment->memory, record->count_address, &count,
				     sizeof(count)) ||
		count != record->count);
}

/*
 * A read that was held up may have followed a pointer from before a collection to whatever lies
 * there after it. So it counts only if the next one agrees.
 */
static void learn(struct runtime_attachment *attachment, const struct runtime_record *record,
		  size_t size, struct name_feed *feed)
{
	AUTO(writer_deinit) struct writer doubted = { 0 };
	const struct v8_site_record *site = (const void *)record;
	struct v8_reader *reader = attachment ? attachment->state : NULL;

	if (!reader || size < sizeof(*site))
		return;
	reader->wants_start_lines = name_feed_wants_start_lines(feed);
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		AUTO(writer_deinit) struct writer out = { 0 };
		const uint64_t start = clock_monotonic();
		const bool is_read = v8_site_read(reader, site, &out);
		const bool was_brief = clock_monotonic() - start < BRIEF_READ_NS;

		/* If the function lives on, its next sample gets the name, for earlier ones too. */
		if (may_have_been_collected(attachment, site)) {
			runtime_memory_resend(attachment->shared, record);
			return;
		}
		if (has_worker_ended(site))
			return;
		if (!is_read)
			continue;
		if (was_brief || have_same_bytes(&out, &doubted)) {
			name_cache_confirm(&reader->known);
			name_feed_put(feed, key_of(record->id), out.data, out.len);
			return;
		}
		doubted.len = 0;
		writer_bytes(&doubted, out.data, out.len);
	}
}

static void name_frame(struct name_store *names, uint64_t id, UNUSED uint64_t second,
		       struct frames *frames)
{
	size_t size = 0;
	const void *stored = name_store_find(names, key_of(id), &size);
	struct cursor in = cursor_over(stored, size);

	if (id == V8_ID_WASM)
		frames_add(frames, V8_NAME_WASM, FRAME_JAVASCRIPT);
	while (cursor_left(&in)) {
		const uint32_t line = cursor_u32(&in), is_inlined = cursor_u32(&in);
		const uint32_t start_line = cursor_u32(&in);
		const char *name = cursor_string(&in), *file = cursor_string(&in);

		if (is_inlined && frames->options->no_inline)
			continue;
		if (*file)
			runtime_add_function(frames, name, file, line, FRAME_JAVASCRIPT);
		else
			frames_add(frames, name, FRAME_JAVASCRIPT);
		frames->list.items[frames->list.len - 1].inlined = is_inlined;
		frames->list.items[frames->list.len - 1].start_line = start_line;
	}
}

const struct runtime v8_runtime = {
	.title = "JavaScript",
	.option = "node",
	.attach_reads_memory = true,
	.probe = v8_probe,
	.attach = attach,
	.detach = detach,
	.learn = learn,
	.name_frame = name_frame,
};
