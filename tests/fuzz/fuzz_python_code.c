/* What a Python process decides: its line tables, its names, and the shape of its stacks. */
#include "base/cursor.h"
#include "python.h"
#include "symbols/python/lines.h"
#include "symbols/python/splice.h"
#include "symbols/python/store.h"

static void try_lines(const uint8_t *data, size_t size)
{
	for (unsigned minor = 9; minor <= 11; minor++) {
		const struct python_line_table table = { minor, size & 1 ? INT32_MAX : 1, data,
							 size, size & 2 };

		python_line_at(&table, 3);
		python_line_at(&table, UINT32_MAX);
	}
}

/* The input is the content of both records; only their headers are the kernel's. */
static void try_store(const uint8_t *data, size_t size)
{
	AUTO_PTR(python_store) struct python_store *store = python_store_create();
	struct python_code_record record = { .header = { .minor = 8 + size % 8, .id = 7 } };
	const size_t start = sizeof(record.header);
	struct python_frame frame;

	memcpy((char *)&record + start, data, MIN(size, sizeof(record) - start));
	record.header.kind = PYTHON_RECORD_LINES;
	python_store_add(store, &record, MIN(start + size, sizeof(record)));
	record.header.kind = PYTHON_RECORD_CODE;
	python_store_add(store, &record, sizeof(record) - size % PYTHON_FILE_SIZE);
	python_store_add(store, data, size);
	python_store_find(store, 7 | 5ULL << PYTHON_CODE_BITS, &frame);
	python_store_age(store, 0);
}

/* Whatever the two stacks, every Python frame comes out, in order. */
static void try_splice(const uint8_t *data, size_t size)
{
	uint8_t roles[64];
	uint64_t words[64];
	struct python_stacks stacks = { .roles = roles, .words = words, .whole = size & 1 };
	AUTO_ARRAY python_step_list steps = { 0 };
	size_t frames = 0, previous = SIZE_MAX;

	for (size_t i = 0; i < MIN(size, ARRAY_SIZE(words)); i++) {
		if (data[i] & 1)
			roles[stacks.role_count++] = (data[i] >> 1) % (PYTHON_ROLE_GREENLET + 1);
		else
			words[stacks.word_count++] =
				(data[i] & 2 ? PYTHON_WORD_ENTRY : 0) | data[i] >> 2;
	}
	for (size_t i = 0; i < stacks.word_count; i++) {
		uint64_t code = words[i] & PYTHON_CODE_MASK;

		frames += code != PYTHON_CODE_NO_FRAME &&
			  (code != PYTHON_CODE_TRUNCATED || i + 1 < stacks.word_count);
	}
	python_splice(&stacks, &steps);
	array_for_each(step, &steps) {
		if (step->index >=
		    (step->python ? MIN(previous, stacks.word_count) : stacks.role_count))
			abort();
		previous = step->python ? step->index : previous;
		frames -= step->python;
	}
	if (frames)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_lines(data, size);
	try_store(data, size);
	try_splice(data, size);
	return 0;
}
