#include "agent/relabel.h"

struct answer {
	bool known;
	uint32_t labels;
};

void relabel(struct profile *profile, relabel_rule *rule, const void *context)
{
	AUTO_FREE struct answer *answers =
		xcalloc(intern_count(&profile->label_sets), sizeof(*answers));
	AUTO(table_deinit) struct table samples = profile_take_samples(profile);

	for (size_t i = 0; i < samples.len; i++) {
		struct sample *sample = table_at(&samples, i);
		struct answer *answer = &answers[sample->key.labels];

		if (!answer->known)
			*answer =
				(struct answer){ true, rule(context, profile, sample->key.labels) };
		sample->key.labels = answer->labels;
		if (answer->labels != RELABEL_DROP)
			profile_add(profile, sample->key, sample->values);
	}
}
