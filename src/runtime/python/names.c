#include "runtime/python/names.h"

#include "base/cursor.h"
#include "base/text.h"
#include "base/writer.h"
#include "runtime/python/contract.h"
#include "runtime/python/lines.h"

/* An ID's parts in the store: a struct stored_code, and then the pieces of its line table. */
enum {
	PART_CODE,
	PART_FIRST_LINES
};

struct stored_code {
	int32_t first_line;
	uint32_t lines_size;
	uint32_t minor;
	char text[]; /* the name and the file, each with a NUL */
};

static struct name_key key_of(uint64_t id, uint32_t part)
{
	return (struct name_key){ id, RUNTIME_python, part };
}

static void write_code_point(struct writer *out, uint32_t code)
{
	char bytes[4];

	/* Python keeps a path's undecodable bytes as U+DC80 to U+DCFF. */
	if (code >= 0xdc80 && code <= 0xdcff)
		writer_char(out, (char)code);
	else
		writer_bytes(out, bytes, text_encode(code ?: '?', bytes));
}

/* Writes it with a NUL. False unless the text lies within the buffer. */
static bool write_text(struct writer *out, const uint8_t *buffer, size_t size,
		       struct python_text text)
{
	struct cursor in = cursor_over(buffer, size);

	cursor_seek(&in, text.start);
	in = cursor_slice(&in, text.size);
	if (in.failed || (text.width != 1 && text.width != 2 && text.width != 4))
		return false;
	while (cursor_left(&in) >= text.width)
		write_code_point(out, cursor_uint(&in, text.width));
	writer_char(out, '\0');
	return true;
}

static void learn_code(const struct python_code_record *record, size_t file_size,
		       struct name_feed *feed)
{
	const struct stored_code code = { record->first_line, record->lines_size,
					  record->header.detail };
	AUTO(writer_deinit) struct writer out = { 0 };

	writer_bytes(&out, &code, sizeof(code));
	if (write_text(&out, record->name, sizeof(record->name), record->name_text) &&
	    write_text(&out, record->file, file_size, record->file_text))
		name_feed_put(feed, key_of(record->header.id, PART_CODE), out.data, out.len);
}

void python_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		  size_t size, struct name_feed *feed)
{
	const size_t file_start = offsetof(struct python_code_record, file);
	const size_t lines_start = offsetof(struct python_lines_record, data);
	const struct python_lines_record *lines = (const void *)header;

	(void)attachment;
	if (header->kind == PYTHON_RECORD_CODE && size >= file_start)
		learn_code((const void *)header, size - file_start, feed);
	else if (header->kind == PYTHON_RECORD_LINES && size > lines_start &&
		 lines->offset < PYTHON_LINES_SIZE)
		name_feed_put(
			feed,
			key_of(header->id, PART_FIRST_LINES + lines->offset / PYTHON_LINES_CHUNK),
			lines->data, size - lines_start);
}

static uint32_t line_of(struct name_store *names, uint64_t word, const struct stored_code *code)
{
	const uint32_t position = word >> SIDE_ID_BITS & SIDE_POSITION_MASK;
	AUTO(writer_deinit) struct writer bytes = { 0 };
	struct python_line_table table = { .minor = code->minor, .first_line = code->first_line };
	const void *piece;
	size_t size;

	if (position < PYTHON_POSITION_BIAS)
		return position ? MAX(code->first_line, 0) : 0;
	for (uint32_t part = PART_FIRST_LINES;
	     (piece = name_store_find(names, key_of(word & SIDE_ID_MASK, part), &size)); part++)
		writer_bytes(&bytes, piece, size);
	table.data = bytes.data;
	table.size = bytes.len;
	table.cut = bytes.len < code->lines_size;
	return python_line_at(&table, position - PYTHON_POSITION_BIAS);
}

void python_name_frame(struct name_store *names, uint64_t word, uint64_t second,
		       struct frames *frames)
{
	size_t size;
	const struct stored_code *code =
		name_store_find(names, key_of(word & SIDE_ID_MASK, PART_CODE), &size);
	struct symbol_frame *frame;

	(void)second;
	if (!code)
		return;
	frame = runtime_add_function(frames, *code->text ? code->text : FRAME_NAME_UNKNOWN,
				     code->text + strlen(code->text) + 1,
				     line_of(names, word, code), FRAME_PYTHON);
	frame->start_line = MAX(code->first_line, 0);
}
