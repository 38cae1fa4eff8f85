#include "symbols/to_profile.h"

#include "base/text.h"

/* `place` says where the code ran. A language may refine that, but not change the folded suffix. */
static enum frame_kind kind_of(enum frame_kind language, enum frame_kind place)
{
	if (!language || place == FRAME_KERNEL ||
	    frame_kind_is_jit(language) != frame_kind_is_jit(place))
		return place;
	return language;
}

void symbols_add_frames(struct profile *profile, const struct symbol_options *options,
			const struct symbol_result *result, struct frame place, frame_list *frames)
{
	/* Code in a file may have been given its source only for the profile to keep. */
	bool shows_source = options->lines || !place.address;

	for (size_t i = 0; i < result->count; i++) {
		const struct symbol_frame *symbol = &result->frames[i];
		struct frame frame = {
			.name = profile_add_string(profile, symbol->name),
			.line = symbol->line,
			.start = symbol->start_line,
			.module = place.module,
			.kind = kind_of(symbol->language, place.kind),
			.flags = (symbol->inlined ? FRAME_INLINED : 0) |
				 (symbol->file && shows_source ? FRAME_SHOW_SOURCE : 0),
			.address = place.address,
		};

		frame.file = profile_add_string(profile, symbol->file);
		frame_reduce(profile, &frame, options->detail);
		array_push(frames, profile_add_frame(profile, &frame));
	}
}

void symbols_add_file_frames(struct profile *profile, const struct symbol_options *options,
			     const struct symbol_result *result, const char *path,
			     frame_list *frames)
{
	const struct code_place *code = &result->place;
	struct module module = { .path = profile_add_string(profile, path) };
	struct frame frame = { .kind = FRAME_NATIVE, .address = code->address };
	const char *file = text_basename(path);
	AUTO_FREE char *name = NULL;

	module.build_id = profile_add_string(profile, result->build_id);
	if (options->detail >= DETAIL_NAMELESS)
		module.segment = code->segment;
	frame.module = profile_add_whole_module(profile, &module);
	symbols_add_frames(profile, options, result, frame, frames);
	if (result->count)
		return;
	name = xasprintf(file[0] == '[' ? "%s" : "[%s]", file);
	frame.name = profile_add_string(profile, name);
	frame.flags = FRAME_NAMELESS;
	frame.start = code->function_start <= UINT32_MAX ? code->function_start : 0;
	if (options->offsets)
		frame_show_offset(profile, &frame);
	frame_reduce(profile, &frame, options->detail);
	array_push(frames, profile_add_frame(profile, &frame));
}
