#include "runtime/v8/known_functions.h"

#include "base/memory_bound.h"

enum {
	MAX_BYTES = 1 << 20,
	ENTRY_BYTES = 128, /* besides the frame, with the spare room in both tables */
};

struct known_function {
	struct v8_function_key key;
	uint32_t frame;
};

void v8_known_functions_init(struct v8_known_functions *known)
{
	*known = (struct v8_known_functions){ .by_key = TABLE_OF(struct known_function, key) };
}

void v8_known_functions_deinit(struct v8_known_functions *known)
{
	memory_release(MEMORY_RUNTIME_NAMES, known->bytes);
	table_deinit(&known->by_key);
	intern_deinit(&known->frames);
}

bool v8_known_functions_write(const struct v8_known_functions *known,
			      const struct v8_function_key *key, struct writer *out)
{
	const struct known_function *entry = table_find(&known->by_key, key);

	if (entry)
		writer_bytes(out, intern_get(&known->frames, entry->frame),
			     intern_size(&known->frames, entry->frame));
	return entry;
}

void v8_known_functions_add(struct v8_known_functions *known, const struct v8_function_key *key,
			    const void *frame, size_t size)
{
	/* The names of frames come first, as they cannot be read again. */
	bool is_crowded = memory_holds_over(MEMORY_RUNTIME_NAMES, 25);
	struct known_function *entry;

	if (known->bytes > MAX_BYTES || is_crowded) {
		v8_known_functions_deinit(known);
		v8_known_functions_init(known);
	}
	if (is_crowded)
		return;
	entry = table_insert(&known->by_key, key, NULL);
	entry->frame = intern_bytes(&known->frames, frame, size);
	known->bytes += ENTRY_BYTES + size;
	memory_hold(MEMORY_RUNTIME_NAMES, ENTRY_BYTES + size);
}
