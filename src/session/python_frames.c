#include "session/python_frames.h"

#include "base/clock.h"
#include "base/text.h"
#include "python.h"
#include "symbols/python/eval_loop.h"

enum {
	MAX_CACHED_WORDS = 1 << 18
};

struct named_word {
	uint64_t word;
	uint32_t frame;
};

struct cold_part {
	uint64_t binary;
	struct python_range range;
};

void python_namer_init(struct python_namer *namer, struct python_finder *finder)
{
	*namer = (struct python_namer){ finder, .named = TABLE_OF(struct named_word, word),
					.cold_parts = TABLE_OF(struct cold_part, binary) };
}

void python_namer_deinit(struct python_namer *namer)
{
	table_deinit(&namer->named);
	table_deinit(&namer->cold_parts);
	array_deinit(&namer->roles);
	array_deinit(&namer->steps);
	array_deinit(&namer->native);
}

void python_namer_reset(struct python_namer *namer, struct profile *profile)
{
	enum {
		MAX_FILES = 4096
	};

	table_clear(&namer->named);
	if (namer->cold_parts.len > MAX_FILES)
		table_clear(&namer->cold_parts);
	namer->profile = profile;
}

static bool is_in_cold_part(struct python_namer *namer, const struct raw_frame *address)
{
	uint64_t id = binary_id(address->binary);
	bool is_new;
	struct cold_part *part = table_insert(&namer->cold_parts, &id, &is_new);

	if (is_new)
		part->range = python_find_cold_part(address->binary);
	return address->offset - part->range.start < part->range.size;
}

static enum python_role role_of(struct python_namer *namer, const struct raw_frame *address,
				const char *function)
{
	if (!address->binary)
		return PYTHON_ROLE_NONE;
	if (function ? python_is_eval_name(function) : is_in_cold_part(namer, address))
		return PYTHON_ROLE_EVAL;
	if (function && python_is_handler_name(function))
		return PYTHON_ROLE_HANDLER;
	if (text_starts_with(text_basename(binary_path(address->binary)), "_greenlet."))
		return PYTHON_ROLE_GREENLET;
	return PYTHON_ROLE_NONE;
}

void python_namer_note(struct python_namer *namer, const struct raw_frame *address, bool has_name,
		       const uint32_t *frames, size_t count)
{
	const struct profile *profile = namer->profile;
	const char *function = profile_string(profile, profile_frame(profile, frames[0])->name);

	array_push(&namer->roles, role_of(namer, address, has_name ? function : NULL));
	for (size_t i = 1; i < count; i++)
		array_push(&namer->roles, PYTHON_ROLE_INLINED);
}

static uint32_t name_word(struct python_namer *namer, uint64_t word)
{
	struct profile *profile = namer->profile;
	struct named_word *named;
	struct python_frame found;
	struct frame frame = { .kind = FRAME_PYTHON, .flags = FRAME_SHOW_SOURCE };

	word &= ~PYTHON_WORD_ENTRY;
	named = table_find(&namer->named, &word);
	if (named)
		return named->frame;
	if (!python_store_find(python_finder_names(namer->finder), word, &found))
		return profile_add_named_frame(profile, FRAME_NAME_UNKNOWN, FRAME_NATIVE);
	frame.name = profile_add_string(profile, *found.name ? found.name : FRAME_NAME_UNKNOWN);
	frame.file = profile_add_string(profile, found.file);
	frame.line = found.line;
	named = table_insert(&namer->named, &word, NULL);
	named->frame = profile_add_frame(profile, &frame);
	return named->frame;
}

bool python_namer_splice(struct python_namer *namer, const address_list *words, bool whole,
			 frame_list *stack, unnamed_frame_list *unnamed)
{
	const struct python_stacks stacks = { namer->roles.items, namer->roles.len, whole,
					      words->items, words->len };
	const size_t start = stack->len - namer->roles.len;
	size_t next = 0, kept = 0;

	whole = python_splice(&stacks, &namer->steps);
	namer->roles.len = namer->native.len = 0;
	for (size_t i = start; i < stack->len; i++)
		array_push(&namer->native, stack->items[i]);
	stack->len = start;
	array_for_each(step, &namer->steps) {
		if (step->python) {
			array_push(stack, name_word(namer, words->items[step->index]));
			continue;
		}
		while (next < unnamed->len && unnamed->items[next].index < start + step->index)
			next++;
		if (next < unnamed->len && unnamed->items[next].index == start + step->index)
			unnamed->items[kept++] =
				(struct unnamed_frame){ stack->len,
							unnamed->items[next++].address };
		array_push(stack, namer->native.items[step->index]);
	}
	unnamed->len = kept;
	return whole;
}

void python_namer_end_batch(struct python_namer *namer, uint64_t start)
{
	if (namer->named.len > MAX_CACHED_WORDS)
		table_clear(&namer->named);
	/* Samples from before the last ageing may need the names that the next one forgets. */
	if (namer->finder && start > namer->aged_at && python_finder_age_names(namer->finder))
		namer->aged_at = clock_monotonic();
}
