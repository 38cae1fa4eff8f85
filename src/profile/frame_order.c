#include "profile/frame_order.h"

#include "profile/frame_names.h"

struct named_frame {
	const char *text;
	uint32_t frame;
};

static int compare_named(const void *left, const void *right)
{
	const struct named_frame *a = left, *b = right;

	return strcmp(a->text, b->text) ?: COMPARE(a->frame, b->frame);
}

struct frame_order frame_order_make(const struct profile *profile)
{
	size_t count = profile->frames.len;
	AUTO(frame_names_deinit) struct frame_names names = { 0 };
	AUTO_FREE struct named_frame *named = xcalloc(count, sizeof(*named));
	struct frame_order order = {
		.ranks = xcalloc(count, sizeof(*order.ranks)),
		.frames = xcalloc(count, sizeof(*order.frames)),
		.count = 1,
	};

	frame_names_init(&names, profile, FRAME_TEXT_FOLDED | FRAME_TEXT_SUFFIXED);
	for (uint32_t id = 1; id < count; id++)
		named[id] =
			(struct named_frame){ intern_get(&names.texts, names.of_frame[id]), id };
	qsort(named + 1, count - 1, sizeof(*named), compare_named);
	for (size_t i = 1; i < count; i++) {
		if (named[i].text != named[i - 1].text)
			order.frames[order.count++] = named[i].frame;
		order.ranks[named[i].frame] = order.count - 1;
	}
	return order;
}

void frame_order_deinit(struct frame_order *order)
{
	free(order->ranks);
	free(order->frames);
}
