#include "symbols/python/store.h"

#include <pthread.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"
#include "base/writer.h"
#include "python.h"
#include "symbols/python/lines.h"

struct code {
	uint64_t id;
	char *name; /* NULL while only lines have come */
	char *file;
	ARRAY(uint8_t) lines;
	uint32_t lines_size; /* once all have come */
	int32_t first_line;
	uint16_t minor;
	bool recent;
};

struct python_store {
	pthread_mutex_t lock;
	struct table codes;
	size_t added; /* bytes, since the last ageing */
};

struct python_store *python_store_create(void)
{
	struct python_store *store = xcalloc(1, sizeof(*store));

	pthread_mutex_init(&store->lock, NULL);
	store->codes = TABLE_OF(struct code, id);
	return store;
}

static void code_deinit(struct code *code)
{
	free(code->name);
	free(code->file);
	array_deinit(&code->lines);
}

void python_store_destroy(struct python_store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < store->codes.len; i++)
		code_deinit(table_at(&store->codes, i));
	table_deinit(&store->codes);
	pthread_mutex_destroy(&store->lock);
	free(store);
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

/* NULL unless the text lies within the buffer. */
static char *decode(const uint8_t *buffer, size_t size, struct python_text text)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	struct cursor in = cursor_over(buffer, size);

	cursor_seek(&in, text.start);
	in = cursor_slice(&in, text.size);
	if (in.failed || (text.width != 1 && text.width != 2 && text.width != 4))
		return NULL;
	while (cursor_left(&in) >= text.width)
		write_code_point(&out, cursor_uint(&in, text.width));
	return xstrdup(writer_text(&out));
}

static struct code *touch(struct python_store *store, uint64_t id)
{
	bool created;
	struct code *code = table_insert(&store->codes, &id, &created);

	code->recent = true;
	store->added += created ? sizeof(*code) : 0;
	return code;
}

static void add_code(struct python_store *store, const struct python_code_record *record,
		     size_t file_size)
{
	AUTO_FREE char *name = decode(record->name, sizeof(record->name), record->name_text);
	AUTO_FREE char *file = decode(record->file, file_size, record->file_text);
	struct code *code = name && file ? touch(store, record->header.id) : NULL;

	if (!code || code->name)
		return;
	store->added += strlen(name) + strlen(file);
	code->name = TAKE_PTR(name);
	code->file = TAKE_PTR(file);
	code->lines_size = record->lines_size;
	code->first_line = record->first_line;
	code->minor = record->header.minor;
}

static void add_lines(struct python_store *store, const struct python_lines_record *record,
		      size_t size)
{
	struct code *code = touch(store, record->header.id);

	if (!size || record->offset != code->lines.len || record->offset >= PYTHON_LINES_SIZE)
		return;
	array_reserve(&code->lines, code->lines.len + size);
	memcpy(code->lines.items + code->lines.len, record->data, size);
	code->lines.len += size;
	store->added += size;
}

void python_store_add(struct python_store *store, const void *data, size_t size)
{
	const size_t code_start = offsetof(struct python_code_record, file);
	const size_t lines_start = offsetof(struct python_lines_record, data);
	union {
		struct python_record_header header;
		struct python_code_record code;
		struct python_lines_record lines;
	} record;

	if (size < lines_start || size > sizeof(record))
		return;
	memcpy(&record, data, size);
	pthread_mutex_lock(&store->lock);
	if (record.header.kind == PYTHON_RECORD_CODE && size >= code_start)
		add_code(store, &record.code, size - code_start);
	else if (record.header.kind == PYTHON_RECORD_LINES && size <= sizeof(record.lines))
		add_lines(store, &record.lines, size - lines_start);
	pthread_mutex_unlock(&store->lock);
}

static uint32_t line_of(const struct code *code, uint32_t position)
{
	const struct python_line_table table = {
		.minor = code->minor,
		.first_line = code->first_line,
		.data = code->lines.items,
		.size = code->lines.len,
		.cut = code->lines.len < code->lines_size,
	};

	if (position >= PYTHON_POSITION_BIAS)
		return python_line_at(&table, position - PYTHON_POSITION_BIAS);
	return position ? MAX(code->first_line, 0) : 0;
}

bool python_store_find(struct python_store *store, uint64_t word, struct python_frame *frame)
{
	const uint64_t id = word & PYTHON_CODE_MASK;
	const struct code *code;
	bool found;

	pthread_mutex_lock(&store->lock);
	code = table_find(&store->codes, &id);
	found = code && code->name;
	if (found) {
		frame->name = code->name;
		frame->file = code->file;
		frame->line = line_of(code, word >> PYTHON_CODE_BITS & PYTHON_POSITION_MASK);
	}
	pthread_mutex_unlock(&store->lock);
	return found;
}

bool python_store_age(struct python_store *store, size_t limit)
{
	bool due;

	pthread_mutex_lock(&store->lock);
	due = store->added > limit;
	for (size_t i = due ? store->codes.len : 0; i--;) {
		struct code *code = table_at(&store->codes, i);

		if (code->recent) {
			code->recent = false;
		} else {
			code_deinit(code);
			table_remove(&store->codes, code);
		}
	}
	if (due)
		store->added = 0;
	pthread_mutex_unlock(&store->lock);
	return due;
}
