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

struct native_file {
	uint64_t binary;
	bool is_greenlet;
	bool searched; /* for the eval loop's cold part */
	struct python_range cold_part;
};

void python_namer_init(struct python_namer *namer, struct python_finder *finder)
{
	*namer = (struct python_namer){ finder, .named = TABLE_OF(struct named_word, word),
					.files = TABLE_OF(struct native_file, binary) };
}

void python_namer_deinit(struct python_namer *namer)
{
	table_deinit(&namer->named);
	table_deinit(&namer->files);
	array_deinit(&namer->frame_roles);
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
	namer->frame_roles.len = 0;
	if (namer->files.len > MAX_FILES)
		table_clear(&namer->files);
	namer->profile = profile;
}

static struct native_file *file_of(struct python_namer *namer, const struct binary *binary)
{
	uint64_t id = binary_id(binary);
	bool is_new;
	struct native_file *file = table_insert(&namer->files, &id, &is_new);

	if (is_new)
		file->is_greenlet =
			text_starts_with(text_basename(binary_path(binary)), "_greenlet.");
	return file;
}

static enum python_role role_of_unnamed(struct python_namer *namer, const struct raw_frame *address)
{
	struct native_file *file = file_of(namer, address->binary);

	if (!file->searched)
		file->cold_part = python_find_cold_part(address->binary);
	file->searched = true;
	if (address->offset - file->cold_part.start < file->cold_part.size)
		return PYTHON_ROLE_EVAL;
	return file->is_greenlet ? PYTHON_ROLE_GREENLET : PYTHON_ROLE_NONE;
}

static enum python_role role_of_function(struct python_namer *namer, const struct binary *binary,
					 uint32_t frame)
{
	const char *name =
		profile_string(namer->profile, profile_frame(namer->profile, frame)->name);

	if (python_is_eval_name(name))
		return PYTHON_ROLE_EVAL;
	if (python_is_handler_name(name))
		return PYTHON_ROLE_HANDLER;
	return file_of(namer, binary)->is_greenlet ? PYTHON_ROLE_GREENLET : PYTHON_ROLE_NONE;
}

static enum python_role role_of(struct python_namer *namer, const struct raw_frame *address,
				bool has_name, uint32_t frame)
{
	if (!address->binary)
		return PYTHON_ROLE_NONE;
	if (!has_name)
		return role_of_unnamed(namer, address);
	while (namer->frame_roles.len <= frame)
		array_push(&namer->frame_roles, 0);
	if (!namer->frame_roles.items[frame])
		namer->frame_roles.items[frame] =
			role_of_function(namer, address->binary, frame) + 1;
	return namer->frame_roles.items[frame] - 1;
}

void python_namer_note(struct python_namer *namer, const struct raw_frame *address, bool has_name,
		       const uint32_t *frames, size_t count)
{
	array_push(&namer->roles, role_of(namer, address, has_name, frames[0]));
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
