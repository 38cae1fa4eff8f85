#include "profile/frame_order.h"

#include "profile/frame_text.h"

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
	AUTO(writer_deinit) struct writer texts = { 0 };
	AUTO_FREE struct named_frame *named = xcalloc(count, sizeof(*named));
	struct frame_order order = {
		.ranks = xcalloc(count, sizeof(*order.ranks)),
		.frames = xcalloc(count, sizeof(*order.frames)),
		.count = 1,
	};
	const char *text;

	for (uint32_t id = 1; id < count; id++) {
		frame_text_write(&texts, profile, id, FRAME_TEXT_FOLDED | FRAME_TEXT_SUFFIXED);
		writer_char(&texts, '\0');
	}
	text = writer_text(&texts);
	for (uint32_t id = 1; id < count; id++) {
		named[id] = (struct named_frame){ text, id };
		text += strlen(text) + 1;
	}
	qsort(named + 1, count - 1, sizeof(*named), compare_named);
	for (size_t i = 1; i < count; i++) {
		if (i == 1 || strcmp(named[i].text, named[i - 1].text) != 0)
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
