#include "agent/nameless.h"

#include "base/memory_bound.h"
#include "export/pprof.h"
#include "profile/detail.h"

enum {
	SAMPLES_FOR_VERDICT = 100,
	NOTABLE_PERCENT = 20,
	MAX_WARNINGS = 100,
	COPY_FACTOR = 4,
};

/* Packing takes a copy of the profile, and a list of each stack's nameless frames. */
static bool has_room_to_pack(const struct profile *profile)
{
	size_t size = profile->strings.bytes + profile->frames.len * sizeof(struct frame) +
		      profile->samples.len * sizeof(struct sample);

	for (size_t i = 0; i < profile->samples.len; i++) {
		for (uint32_t id = profile_sample(profile, i)->key.stack; id;
		     id = profile_stack(profile, id)->parent)
			size += sizeof(uint32_t);
	}
	return memory_has_room(MEMORY_FILE_READS, COPY_FACTOR * size);
}

void nameless_write_profile(const struct profile *profile, struct writer *file)
{
	if (profile_has_nameless(profile) && has_room_to_pack(profile))
		pprof_write_packed(profile, file);
	else
		pprof_write(profile, file);
}

static void forget_counts(struct nameless_watch *watch)
{
	intern_deinit(&watch->paths);
	watch->paths = (struct intern){ 0 };
	array_deinit(&watch->samples);
	watch->total = 0;
}

void nameless_watch_deinit(struct nameless_watch *watch)
{
	forget_counts(watch);
	intern_deinit(&watch->warned);
}

static void count_sample(struct nameless_watch *watch, const struct profile *profile,
			 const struct sample *sample)
{
	const struct stack_node *node = profile_stack(profile, sample->key.stack);
	const struct frame *leaf = profile_frame(profile, node->frame);
	uint32_t path;

	watch->total += sample->values[0];
	if (!(leaf->flags & FRAME_NAMELESS))
		return;
	path = intern_string(&watch->paths,
			     profile_string(profile, profile_module(profile, leaf->module)->path));
	while (watch->samples.len <= path)
		array_push(&watch->samples, 0);
	watch->samples.items[path] += sample->values[0];
}

void nameless_watch_add(struct nameless_watch *watch, const struct profile *profile,
			const struct log *log)
{
	for (size_t i = 0; i < profile->samples.len; i++)
		count_sample(watch, profile, profile_sample(profile, i));
	if (watch->total < SAMPLES_FOR_VERDICT)
		return;
	for (uint32_t id = 1; id < watch->samples.len; id++) {
		const char *path = intern_get(&watch->paths, id);
		double percent = 100 * watch->samples.items[id] / watch->total;
		size_t warnings = intern_count(&watch->warned);

		if (percent >= NOTABLE_PERCENT && warnings < MAX_WARNINGS &&
		    intern_string(&watch->warned, path) == warnings)
			log_warning(log,
				    "%.0f%% of recent samples have no names in %s: keep its debug "
				    "file, and read the store with --debug-dir or --debuginfod",
				    percent, path);
	}
	forget_counts(watch);
}
