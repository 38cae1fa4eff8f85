#include "runtime/function_names.h"

#include "base/writer.h"

struct stored_function {
	uint32_t start_line;
	uint16_t kind;
	uint16_t sizes[FUNCTION_PARTS];
	char texts[]; /* one after another, each with a NUL */
};

void function_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		    size_t size, struct name_feed *feed)
{
	const struct function_record *record = (const void *)header;
	struct stored_function stored = { .kind = header->kind };
	AUTO(writer_deinit) struct writer out = { 0 };

	if (size < sizeof(*record))
		return;
	stored.start_line = MAX(record->start_line, 0);
	for (int part = 0; part < FUNCTION_PARTS; part++)
		stored.sizes[part] = MIN(record->texts[part].size, FUNCTION_TEXT_SIZE);
	writer_bytes(&out, &stored, sizeof(stored));
	for (int part = 0; part < FUNCTION_PARTS; part++) {
		const struct function_text *text = &record->texts[part];
		uint8_t late[FUNCTION_TEXT_SIZE];

		if (text->is_missing &&
		    (!attachment || !process_memory_read(&attachment->memory, text->address, late,
							 stored.sizes[part])))
			return;
		writer_bytes(&out, text->is_missing ? late : record->bytes[part],
			     stored.sizes[part]);
		writer_char(&out, '\0');
	}
	name_feed_put(feed, (struct name_key){ header->id, header->runtime, 0 }, out.data, out.len);
}

bool function_find(struct name_store *store, enum runtime_id runtime, uint64_t word,
		   struct function_names *names)
{
	size_t size;
	const struct stored_function *stored =
		name_store_find(store, (struct name_key){ word & SIDE_ID_MASK, runtime, 0 }, &size);
	const char *text;

	if (!stored)
		return false;
	names->kind = stored->kind;
	names->line = word >> SIDE_ID_BITS & SIDE_POSITION_MASK;
	names->start_line = stored->start_line;
	text = stored->texts;
	for (int part = 0; part < FUNCTION_PARTS; part++) {
		names->texts[part] = text;
		names->sizes[part] = stored->sizes[part];
		text += stored->sizes[part] + 1;
	}
	return true;
}

void function_add_frame(struct frames *frames, const struct function_names *found, const char *name,
			const char *file, enum frame_kind language)
{
	struct symbol_frame *frame =
		runtime_add_function(frames, name, file, found->line, language);

	frame->start_line = found->start_line;
}
