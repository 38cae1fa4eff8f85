#include "session/postponed.h"

#include "session/timeline.h"

enum {
	MAX_BYTES = 8 << 20
};

static void clear(struct postponed *postponed)
{
	array_for_each(sample, &postponed->samples) {
		process_handle_unref(sample->process);
		array_deinit(&sample->frames);
		array_deinit(&sample->unnamed);
	}
	postponed->samples.len = 0;
	postponed->bytes = 0;
}

void postponed_deinit(struct postponed *postponed)
{
	clear(postponed);
	array_deinit(&postponed->samples);
}

void postponed_add(struct postponed *postponed, const struct postponed_sample *sample)
{
	size_t frame_bytes = sample->frames.len * sizeof(*sample->frames.items);
	size_t unnamed_bytes = sample->unnamed.len * sizeof(*sample->unnamed.items);
	struct postponed_sample copy = *sample;

	copy.process = process_handle_ref(sample->process);
	copy.frames.items = xmemdup(sample->frames.items, frame_bytes);
	copy.frames.cap = copy.frames.len;
	copy.unnamed.items = xmemdup(sample->unnamed.items, unnamed_bytes);
	copy.unnamed.cap = copy.unnamed.len;
	array_push(&postponed->samples, copy);
	postponed->bytes += sizeof(copy) + frame_bytes + unnamed_bytes;
}

bool postponed_is_full(const struct postponed *postponed)
{
	return postponed->bytes >= MAX_BYTES;
}

/* Returns whether every frame has a name now. */
static bool rename_frames(const struct postponed_sample *sample, struct frame_namer *namer,
			  frame_list *frames)
{
	size_t next = 0;
	bool named = true;

	frames->len = 0;
	for (size_t i = 0; i < sample->frames.len; i++) {
		if (next < sample->unnamed.len && sample->unnamed.items[next].index == i)
			named &= frame_namer_add_jit(namer, sample->process,
						     sample->unnamed.items[next++].address,
						     sample->when, frames);
		else
			array_push(frames, sample->frames.items[i]);
	}
	return named;
}

void postponed_settle(struct postponed *postponed, struct frame_namer *namer,
		      struct findings *findings)
{
	AUTO_ARRAY frame_list frames = { 0 };
	struct profile *profile = namer->profile;

	array_for_each(sample, &postponed->samples) {
		struct sample_key key = { sample->group_stack, sample->labels,
					  timeline_find(profile, sample->wall_time), 0 };

		if (!rename_frames(sample, namer, &frames))
			findings_add_unnamed_jit(findings, sample->process,
						 (uint64_t)sample->values[0]);
		array_for_each(frame, &frames)
			key.stack = profile_add_stack(profile, key.stack, *frame);
		profile_add(profile, key, sample->values);
	}
	clear(postponed);
}
