#include "session/timeline.h"

#include "base/clock.h"

/* Each interval may hold every stack again, so this bounds a long run's memory. */
enum {
	MAX_INTERVALS = 128
};

static void merge_pairs(struct profile *profile)
{
	AUTO(table_deinit) struct table samples = profile_take_samples(profile);
	struct interval *intervals = profile->intervals.items;

	profile->intervals.len /= 2;
	for (size_t i = 0; i < profile->intervals.len; i++) {
		uint64_t duration = intervals[2 * i].duration_ns + intervals[2 * i + 1].duration_ns;

		intervals[i] = (struct interval){ intervals[2 * i].start_ns, duration };
	}
	for (size_t i = 0; i < samples.len; i++) {
		struct sample *sample = table_at(&samples, i);

		sample->key.interval /= 2;
		profile_add(profile, sample->key, sample->values);
	}
}

uint32_t timeline_extend(struct profile *profile, struct interval drain)
{
	size_t count = profile->intervals.len;
	struct interval *last = count ? &profile->intervals.items[count - 1] : NULL;
	uint64_t width =
		count > 1 ? (last->start_ns - profile->intervals.items[0].start_ns) / (count - 1)
			  : NS_PER_S;

	/* A sliver, such as the last drain's, would make a misleading bar of its own. */
	uint64_t full = drain.duration_ns < width / 16 ? width + width / 32 : width - width / 16;

	if (last && last->duration_ns < full) {
		last->duration_ns += drain.duration_ns;
		return count - 1;
	}
	if (count == MAX_INTERVALS)
		merge_pairs(profile);
	array_push(&profile->intervals, drain);
	return profile->intervals.len - 1;
}

uint32_t timeline_find(const struct profile *profile, uint64_t time)
{
	uint32_t index = 0;

	while (index + 1 < profile->intervals.len &&
	       profile->intervals.items[index + 1].start_ns <= time)
		index++;
	return index;
}
