#include "profile/frame_text.h"

#include "base/text.h"
#include "profile/frame_line.h"

static void write_part(struct writer *out, const char *text, unsigned style)
{
	const char *semicolon;

	while ((style & FRAME_TEXT_FOLDED) && (semicolon = strchr(text, ';'))) {
		writer_bytes(out, text, semicolon - text);
		writer_char(out, ':');
		text = semicolon + 1;
	}
	writer_string(out, text);
}

static const char *suffix_of(const struct frame *frame)
{
	if (frame->flags & FRAME_INLINED)
		return "_[i]";
	if (frame->kind == FRAME_KERNEL)
		return "_[k]";
	if (frame_kind_is_jit(frame->kind))
		return "_[j]";
	return "";
}

void frame_text_write(struct writer *out, const struct profile *profile, uint32_t id,
		      unsigned style)
{
	const struct frame *frame = profile_frame(profile, id);

	write_part(out, profile_string(profile, frame->name), style);
	if ((frame->flags & FRAME_SHOW_SOURCE) && frame->file) {
		const uint32_t line = style & FRAME_TEXT_NO_LINE
					      ? frame_function_line(profile, frame)
					      : frame->line;

		writer_string(out, " (");
		write_part(out, text_basename(profile_string(profile, frame->file)), style);
		if (line) {
			writer_char(out, ':');
			writer_u64(out, line);
		}
		writer_char(out, ')');
	}
	if (style & FRAME_TEXT_SUFFIXED)
		writer_string(out, suffix_of(frame));
}
