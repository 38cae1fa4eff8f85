#include "profile/regroup.h"

bool profile_has_label(const struct profile *profile, const char *key)
{
	for (uint32_t id = 1; id < intern_count(&profile->label_sets); id++) {
		if (profile_label_value(profile, id, key))
			return true;
	}
	return false;
}

void profile_regroup(struct profile *profile, const struct group_list *list)
{
	AUTO(table_deinit) struct table samples = profile_take_samples(profile);
	AUTO_ARRAY frame_list frames = { 0 };

	for (size_t i = 0; i < samples.len; i++) {
		struct sample *sample = table_at(&samples, i);
		struct sample_key *key = &sample->key;

		profile_stack_frames(profile, key->stack, &frames);
		key->stack = group_stack(profile, list, key->labels);
		array_for_each(frame, &frames) {
			if (profile_frame(profile, *frame)->kind != FRAME_GROUP)
				key->stack = profile_add_stack(profile, key->stack, *frame);
		}
		profile_add(profile, *key, sample->values);
	}
	group_list_record(profile, list);
}
