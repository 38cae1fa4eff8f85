#include "profile/detail.h"

#include "base/text.h"
#include "profile/frame_line.h"

void frame_reduce(const struct profile *profile, struct frame *frame, enum frame_detail detail)
{
	bool nameless = frame->flags & FRAME_NAMELESS;

	if (detail == DETAIL_ALL || (nameless && detail == DETAIL_NAMELESS))
		return;
	if (frame->address && !(frame->flags & FRAME_SHOW_SOURCE))
		frame->file = frame->line = 0;
	frame->address = 0;
	if (nameless && detail == DETAIL_OFFSETS)
		return;
	/* An anonymous function is known by its first line, so its other lines must keep that. */
	frame->start = frame_hidden_start(profile, frame);
	frame->flags &= ~FRAME_NAMELESS;
}

void frame_show_offset(struct profile *profile, struct frame *frame)
{
	const char *file = text_basename(
		profile_string(profile, profile_module(profile, frame->module)->path));
	bool bracketed = file[0] == '[' && text_ends_with(file, "]"); /* [vdso] */
	AUTO_FREE char *name = NULL;

	if (!(frame->flags & FRAME_NAMELESS) || !frame->start)
		return;
	name = xasprintf("[%.*s+0x%x]", (int)strlen(file) - 2 * bracketed, file + bracketed,
			 frame->start);
	frame->name = profile_add_string(profile, name);
}

bool profile_has_nameless(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		if (profile_frame(profile, id)->flags & FRAME_NAMELESS)
			return true;
	}
	return false;
}

struct reduction {
	enum frame_detail detail;
	bool show_offsets;
};

static void reduce(void *context, struct profile *into, struct frame frame, frame_list *frames)
{
	const struct reduction *reduction = context;

	if (reduction->show_offsets)
		frame_show_offset(into, &frame);
	frame_reduce(into, &frame, reduction->detail);
	array_push(frames, profile_add_frame(into, &frame));
}

struct profile *profile_reduced(const struct profile *profile, enum frame_detail detail,
				bool show_offsets)
{
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		struct frame frame = *profile_frame(profile, id);
		bool gains_offset = show_offsets && (frame.flags & FRAME_NAMELESS);

		frame_reduce(profile, &frame, detail);
		if (gains_offset || memcmp(&frame, profile_frame(profile, id), sizeof(frame)) != 0)
			return profile_map_frames(profile, reduce,
						  &(struct reduction){ detail, show_offsets });
	}
	return NULL;
}

static void copy_pool(struct intern *into, const struct intern *from)
{
	for (uint32_t id = 1; id < intern_count(from); id++)
		intern_bytes(into, intern_get(from, id), intern_size(from, id));
}

static void copy_table(struct table *into, const struct table *from)
{
	for (size_t i = 0; i < from->len; i++)
		memcpy(table_insert(into, table_at(from, i), NULL), table_at(from, i),
		       from->entry_size);
}

/* Everything but frames, stacks and samples, under the same IDs. */
static struct profile *copy_surroundings(const struct profile *from)
{
	struct profile *into = profile_create();

	intern_deinit(&into->strings);
	into->strings = (struct intern){ 0 };
	copy_pool(&into->strings, &from->strings);
	copy_pool(&into->label_sets, &from->label_sets);
	copy_table(&into->modules, &from->modules);
	copy_table(&into->owners, &from->owners);
	array_for_each(interval, &from->intervals)
		array_push(&into->intervals, *interval);
	array_for_each(total, &from->live_totals)
		array_push(&into->live_totals, *total);
	memcpy(into->value_types, from->value_types, sizeof(into->value_types));
	into->value_count = from->value_count;
	into->shown = from->shown;
	into->differential = from->differential;
	into->ordered = from->ordered;
	into->info = from->info;
	return into;
}

struct profile *profile_map_frames(const struct profile *profile, frame_mapper *map, void *context)
{
	struct profile *into = copy_surroundings(profile);
	/* Frame N becomes those from ends[N - 1] up to ends[N] in `frames`. */
	AUTO_FREE size_t *ends = xcalloc(profile->frames.len, sizeof(*ends));
	AUTO_FREE uint32_t *stacks = xcalloc(profile->stacks.len, sizeof(*stacks));
	AUTO_ARRAY frame_list frames = { 0 };

	array_push(&frames, 0);
	ends[0] = frames.len;
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		map(context, into, *profile_frame(profile, id), &frames);
		ends[id] = frames.len;
	}
	for (uint32_t id = 1; id < profile->stacks.len; id++) {
		const struct stack_node *node = profile_stack(profile, id);

		stacks[id] = stacks[node->parent];
		for (size_t i = node->frame ? ends[node->frame - 1] : 0; i < ends[node->frame]; i++)
			stacks[id] = profile_add_stack(into, stacks[id], frames.items[i]);
	}
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		struct sample_key key = sample->key;

		key.stack = stacks[key.stack];
		profile_add(into, key, sample->values);
	}
	return into;
}
