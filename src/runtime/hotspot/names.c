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
	struct name_cache *known;
	const struct hotspot_record *record;
	bool wants_start_lines;
	struct writer frames;
};

static bool wants_lines(const struct lesson *lesson)
{
	return lesson->record->header.kind & HOTSPOT_WANTS_LINES;
}

static void write_frame(struct lesson *lesson, struct cached_name function, uint32_t line)
{
	writer_bytes(&lesson->frames, &line, sizeof(line));
	writer_bytes(&lesson->frames, function.name, strlen(function.name) + 1);
	writer_bytes(&lesson->frames, function.file, strlen(function.file) + 1);
	writer_bytes(&lesson->frames, &function.start, sizeof(function.start));
}

static uint32_t start_line(const struct lesson *lesson, const struct hotspot_method *method)
{
	return lesson->wants_start_lines
		       ? hotspot_start_line(&lesson->reader, lesson->structs, method)
		       : 0;
}

static void write_method(struct lesson *lesson, const struct hotspot_method *method,
			 uint64_t bytecode)
{
	AUTO(writer_deinit) struct writer name = { 0 };
	AUTO(writer_deinit) struct writer file = { 0 };
	uint32_t line = 0;

	hotspot_write_name(&name, method);
	if (wants_lines(lesson)) {
		line = hotspot_find_line(&lesson->reader, lesson->structs, method, bytecode);
		hotspot_write_source(&file, &lesson->reader, lesson->structs, method);
	}
	write_frame(lesson,
		    (struct cached_name){ writer_text(&name), writer_text(&file),
					  start_line(lesson, method) },
		    line);
}

/*
 * A method's address can go to another once its class is unloaded or redefined. Compiled code keeps
 * alive the methods that it names, so a cached name serves only the code that it was read for.
 * Other code cannot vouch for it, since freed code looks alive while new code is being put in its
 * place.
 */
static bool write_method_of_code(struct lesson *lesson, uint64_t address)
{
	const struct name_cache_key key = { { address, lesson->record->check } };
	AUTO(hotspot_method_deinit) struct hotspot_method method = { 0 };
	AUTO(writer_deinit) struct writer text = { 0 };
	struct cached_name known;

	if (!name_cache_find(lesson->known, key, &known)) {
		if (!hotspot_read_method(&lesson->reader, lesson->structs, address, &method))
			return false;
		hotspot_write_name(&text, &method);
		known = (struct cached_name){ writer_text(&text), "", start_line(lesson, &method) };
		name_cache_add(lesson->known, key, known);
	}
	write_frame(lesson, known, 0);
	return true;
}

static bool write_scope(struct lesson *lesson, const struct hotspot_scope *scope)
{
	AUTO(hotspot_method_deinit) struct hotspot_method method = { 0 };

	if (!wants_lines(lesson))
		return write_method_of_code(lesson, scope->method);
	if (!hotspot_read_method(&lesson->reader, lesson->structs, scope->method, &method))
		return false;
	write_method(lesson, &method, scope->bytecode);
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
	    (record->check &&
	     record->check != hotspot_method_fingerprint(&lesson->reader, lesson->structs, &method,
							 wants_lines(lesson))))
		return false;
	write_method(lesson, &method, record->position - method.bytecodes);
	return true;
}

static bool learn_stub(struct lesson *lesson)
{
	const struct hotspot_record *record = lesson->record;
	struct hotspot_jvm *jvm = lesson->attachment->state;
	uint64_t routine = 0;
	char name[128];

	if (record->position)
		routine = stub_names_find(&jvm->stubs, lesson->attachment, record->position);
	jvm_read_string(&lesson->reader, routine ?: record->address, name, sizeof(name));
	write_frame(lesson, (struct cached_name){ name, "", 0 }, 0);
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
