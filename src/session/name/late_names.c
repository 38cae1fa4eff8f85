#include "session/name/late_names.h"

#include "base/memory_bound.h"
#include "session/name/timeline.h"

enum {
	MAX_BYTES = 8 << 20
};

static void clear(struct late_names *late)
{
	array_for_each(sample, &late->samples) {
		process_handle_unref(sample->process);
		array_deinit(&sample->frames);
		array_deinit(&sample->unnamed);
	}
	late->samples.len = 0;
	late->bytes = 0;
}

void late_names_deinit(struct late_names *late)
{
	clear(late);
	array_deinit(&late->samples);
}

void late_names_add(struct late_names *late, const struct late_sample *sample)
{
	size_t frame_bytes = sample->frames.len * sizeof(*sample->frames.items);
	size_t unnamed_bytes = sample->unnamed.len * sizeof(*sample->unnamed.items);
	struct late_sample copy = *sample;

	copy.process = process_handle_ref(sample->process);
	copy.frames.items = xmemdup(sample->frames.items, frame_bytes);
	copy.frames.cap = copy.frames.len;
	copy.unnamed.items = xmemdup(sample->unnamed.items, unnamed_bytes);
	copy.unnamed.cap = copy.unnamed.len;
	array_push(&late->samples, copy);
	late->bytes += sizeof(copy) + frame_bytes + unnamed_bytes;
}

bool late_names_is_full(const struct late_names *late)
{
	return late->bytes >= MIN(MAX_BYTES, memory_share(MEMORY_PROFILE) / 8);
}

/* Returns whether every frame has a name now. */
static bool rename_frames(const struct late_sample *sample, struct frame_namer *namer,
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

void late_names_settle(struct late_names *late, struct frame_namer *namer,
		       struct findings *findings, struct heap_sites *sites)
{
	AUTO_ARRAY frame_list frames = { 0 };
	struct profile *profile = namer->profile;

	array_for_each(sample, &late->samples) {
		struct sample_key key = { sample->group_stack, sample->labels,
					  timeline_find(profile, sample->wall_time), 0 };

		if (!rename_frames(sample, namer, &frames))
			findings_add_unnamed_jit(
				findings, sample->process,
				(uint64_t)sample->values[findings->counts_time ? 1 : 0]);
		array_for_each(frame, &frames)
			key.stack = profile_add_stack(profile, key.stack, *frame);
		if (sample->site)
			heap_sites_name(sites, profile, sample->site, key, sample->wall_time);
		else
			profile_add(profile, key, sample->values);
	}
	clear(late);
}
