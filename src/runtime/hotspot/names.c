/*
 * An ID's names are read as soon as its record comes, because the JVM may free them or exit. They
 * are stored as a list of frames, outermost first. Each is a line, a name, a file and a start line.
 */
#include "runtime/hotspot/names.h"

#include "base/cursor.h"
#include "runtime/hotspot/method.h"
#include "runtime/hotspot/scopes.h"
#include "runtime/maps.h"

static struct name_key key_of(uint64_t id)
{
	return (struct name_key){ id, RUNTIME_hotspot, 0 };
}

struct lesson {
	const struct runtime_attachment *attachment;
	struct jvm_reader reader;
	const struct hotspot_structs *structs;
	struct known_methods *known;
	const struct hotspot_record *record;
	bool wants_start_lines;
	struct writer frames;
};

static void write_frame(struct lesson *lesson, const struct hotspot_method *method,
			uint64_t bytecode)
{
	const bool wants_lines = lesson->record->header.kind & HOTSPOT_WANTS_LINES;
	uint32_t line = 0, start_line = 0;

	if (wants_lines)
		line = hotspot_find_line(&lesson->reader, lesson->structs, method, bytecode);
	writer_bytes(&lesson->frames, &line, sizeof(line));
	hotspot_write_name(&lesson->frames, method);
	writer_char(&lesson->frames, '\0');
	if (wants_lines)
		hotspot_write_source(&lesson->frames, &lesson->reader, lesson->structs, method);
	writer_char(&lesson->frames, '\0');
	if (lesson->wants_start_lines)
		start_line = hotspot_start_line(&lesson->reader, lesson->structs, method);
	writer_bytes(&lesson->frames, &start_line, sizeof(start_line));
}

static bool write_scope(struct lesson *lesson, const struct hotspot_scope *scope)
{
	AUTO(hotspot_method_deinit) struct hotspot_method method = { 0 };
	const uint32_t no_line = 0;
	uint32_t start_line = 0;

	if (lesson->record->header.kind & HOTSPOT_WANTS_LINES) {
		if (!hotspot_read_method(&lesson->reader, lesson->structs, scope->method, &method))
			return false;
		write_frame(lesson, &method, scope->bytecode);
		return true;
	}
	writer_bytes(&lesson->frames, &no_line, sizeof(no_line));
	if (!known_methods_write_name(lesson->known, &lesson->reader, lesson->structs,
				      lesson->record, scope->method, &lesson->frames,
				      lesson->wants_start_lines ? &start_line : NULL))
		return false;
	/* The end of the name, and an empty file. */
	writer_bytes(&lesson->frames, "\0", 2);
	writer_bytes(&lesson->frames, &start_line, sizeof(start_line));
	return true;
}

static bool learn_compiled(struct lesson *lesson)
{
	struct hotspot_scope scopes[HOTSPOT_MAX_SCOPES];
	size_t count =
		hotspot_read_scopes(&lesson->reader, lesson->structs, lesson->record, scopes);

	for (size_t i = count; i--;) {
		if (!write_scope(lesson, &scopes[i]))
			return false;
	}
	return count && hotspot_code_is_current(&lesson->reader, lesson->structs, lesson->record);
}

static bool learn_interpreted(struct lesson *lesson)
{
	const struct hotspot_record *record = lesson->record;
	AUTO(hotspot_method_deinit) struct hotspot_method method = { 0 };

	if (!hotspot_read_method(&lesson->reader, lesson->structs, record->address, &method) ||
	    (record->check && record->check != hotspot_method_fingerprint(
						       &lesson->reader, lesson->structs, &method,
						       record->header.kind & HOTSPOT_WANTS_LINES)))
		return false;
	write_frame(lesson, &method, record->position - method.bytecodes);
	return true;
}

static bool learn_stub(struct lesson *lesson)
{
	const struct hotspot_record *record = lesson->record;
	struct hotspot_jvm *jvm = lesson->attachment->state;
	const uint32_t line = 0;
	uint64_t routine = 0;
	char name[128];

	if (record->position)
		routine = stub_names_find(&jvm->stubs, lesson->attachment, record->position);
	jvm_read_string(&lesson->reader, routine ?: record->address, name, sizeof(name));
	writer_bytes(&lesson->frames, &line, sizeof(line));
	writer_bytes(&lesson->frames, name, strlen(name) + 1);
	writer_char(&lesson->frames, '\0');
	writer_bytes(&lesson->frames, &line, sizeof(line));
	return *name;
}

static bool learn(struct lesson *lesson)
{
	switch (lesson->record->header.kind & ~HOTSPOT_WANTS_LINES) {
	case HOTSPOT_COMPILED:
	case HOTSPOT_COMPILED_CALLER:
		return learn_compiled(lesson);
	case HOTSPOT_INTERPRETED:
		return learn_interpreted(lesson);
	default:
		return learn_stub(lesson);
	}
}

void hotspot_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		   size_t size, struct name_feed *feed)
{
	struct lesson lesson = { .attachment = attachment, .record = (const void *)header };

	/* With another serial, the pid has since gone to another JVM. */
	if (!attachment || size != sizeof(*lesson.record) ||
	    header->detail != attachment->process.serial)
		return;
	lesson.wants_start_lines = name_feed_wants_start_lines(feed);
	lesson.reader.memory = &attachment->memory;
	lesson.structs = &((struct hotspot_jvm *)attachment->state)->structs;
	lesson.known = &((struct hotspot_jvm *)attachment->state)->known;
	/*
	 * A class that was unloaded before its names were read is often loaded again at the same
	 * address, and its interpreted methods then have the same IDs. So those are asked for
	 * again.
	 */
	if (learn(&lesson) && !lesson.reader.failed)
		name_feed_put(feed, key_of(header->id), lesson.frames.data, lesson.frames.len);
	else if ((header->kind & ~HOTSPOT_WANTS_LINES) == HOTSPOT_INTERPRETED)
		runtime_memory_resend(attachment->shared, header);
	writer_deinit(&lesson.frames);
}

void hotspot_name_frame(struct name_store *names, uint64_t id, uint64_t second,
			struct frames *frames)
{
	size_t size = 0;
	const void *stored = name_store_find(names, key_of(id), &size);
	struct cursor in = cursor_over(stored, size);

	(void)second;
	while (cursor_left(&in) && !(frames->list.len && frames->options->no_inline)) {
		uint32_t line = cursor_u32(&in);
		struct symbol_frame *frame = frames_add(frames, cursor_string(&in), FRAME_JAVA);

		frames_set_source(frames, cursor_string(&in), line);
		frame->start_line = cursor_u32(&in);
	}
}
