#include "export/speedscope.h"

#include "base/text.h"
#include "export/number.h"
#include "profile/frame_names.h"

/* speedscope knows a file by this name. It is never fetched. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct weighted_stack {
	uint32_t stack;
	double weight;
};

typedef ARRAY(struct weighted_stack) weighted_stacks;

/* A frame's index is its text ID less one. The first frame with that text gives the file. */
static void write_frames(const struct profile *profile, const struct frame_names *names,
			 struct writer *out)
{
	uint32_t written = 0;

	for (uint32_t id = 0; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);
		uint32_t file = frame->file ?: profile_module(profile, frame->module)->path;

		if (names->of_frame[id] <= written)
			continue;
		writer_string(out, written++ ? ",\n{\"name\":" : "\n{\"name\":");
		text_write_json(out, intern_get(&names->texts, written));
		if (file) {
			writer_string(out, ",\"file\":");
			text_write_json(out, profile_string(profile, file));
		}
		if (frame->line && (frame->flags & FRAME_SHOW_SOURCE))
			writer_printf(out, ",\"line\":%u", frame->line);
		writer_char(out, '}');
	}
}

static const char *unit_of(const struct profile *profile, unsigned value)
{
	static const char *const known[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds", "bytes" };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(profile_string(profile, profile->value_types[value].unit), known[i]) ==
		    0)
			return known[i];
	}
	return "none";
}

static void collect_stacks(const struct profile *profile, unsigned value, weighted_stacks *stacks)
{
	AUTO_FREE uint32_t *place = xcalloc(profile->stacks.len, sizeof(*place));

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t stack = sample->key.stack;

		if (!(sample->values[value] > 0))
			continue;
		if (!place[stack] || profile->ordered) {
			array_push(stacks, (struct weighted_stack){ stack, 0 });
			place[stack] = stacks->len;
		}
		stacks->items[place[stack] - 1].weight += sample->values[value];
	}
}

static void write_profile(const struct profile *profile, const struct frame_names *names,
			  unsigned value, const char *name, struct writer *out)
{
	AUTO_ARRAY weighted_stacks stacks = { 0 };
	AUTO_ARRAY frame_list frames = { 0 };

	collect_stacks(profile, value, &stacks);
	writer_string(out, "\n{\"type\":\"sampled\",\"name\":");
	text_write_json(out, name);
	writer_printf(out,
		      ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":", unit_of(profile, value));
	number_write(out, profile_total(profile, value));
	writer_string(out, ",\"samples\":[");
	array_for_each(item, &stacks) {
		profile_line_frames(profile, item->stack, &frames);
		writer_string(out, item == stacks.items ? "\n[" : ",\n[");
		for (size_t i = 0; i < frames.len; i++) {
			writer_u64(out, names->of_frame[frames.items[i]] - 1);
			writer_char(out, i + 1 < frames.len ? ',' : ']');
		}
	}
	writer_string(out, "],\n\"weights\":[");
	array_for_each(item, &stacks) {
		writer_string(out, item == stacks.items ? "" : ",");
		number_write(out, item->weight);
	}
	writer_string(out, "]}");
}

void speedscope_write(const struct profile *profile, const char *title, struct writer *out)
{
	AUTO(frame_names_deinit) struct frame_names names = { 0 };

	frame_names_init(&names, profile, FRAME_TEXT_DISPLAY);
	writer_string(out, "{\"$schema\":\"" SCHEMA "\",\"exporter\":\"bpfflame@" BPFFLAME_VERSION
			   "\",\"name\":");
	text_write_json(out, title);
	writer_string(out, ",\n\"shared\":{\"frames\":[");
	write_frames(profile, &names, out);
	writer_string(out, "]},\n\"profiles\":[");
	if (profile->differential) {
		write_profile(profile, &names, 0, "before", out);
		writer_char(out, ',');
		write_profile(profile, &names, 1, "after", out);
	} else {
		write_profile(profile, &names, profile->shown, title, out);
	}
	writer_string(out, "]}\n");
}
