#include "tui/history.h"

#include <string.h>

#include "profile/merge.h"

void history_deinit(struct history *history)
{
	array_for_each(part, &history->parts)
		profile_destroy(*part);
	array_deinit(&history->parts);
}

void history_add(struct history *history, struct profile *part)
{
	struct profile **parts;
	uint64_t held = 0;

	if (!history->window_ns && history->parts.len) {
		profile_merge(history->parts.items[0], part, NULL);
		profile_destroy(part);
		return;
	}
	array_push(&history->parts, part);
	parts = history->parts.items;
	array_for_each(each, &history->parts)
		held += (*each)->info.duration_ns;
	/* Parts never add up to the window exactly, so stop at whichever length is nearest. */
	while (history->parts.len > 1 &&
	       held - parts[0]->info.duration_ns / 2 > history->window_ns) {
		held -= parts[0]->info.duration_ns;
		profile_destroy(parts[0]);
		memmove(parts, parts + 1, --history->parts.len * sizeof(struct profile *));
	}
}

struct profile *history_sum(const struct history *history)
{
	struct profile *sum = profile_create();

	/* One session's profiles all measure the same thing, so this cannot fail. */
	array_for_each(part, &history->parts)
		profile_merge(sum, *part, NULL);
	return sum;
}
