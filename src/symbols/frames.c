#include "symbols/frames.h"

#include <string.h>

#include "symbols/demangle.h"

void frames_clear(struct frames *frames)
{
	array_for_each(text, &frames->strings)
		free(*text);
	frames->strings.len = 0;
	frames->list.len = 0;
}

void frames_deinit(struct frames *frames)
{
	frames_clear(frames);
	array_deinit(&frames->strings);
	array_deinit(&frames->list);
}

const char *frames_keep(struct frames *frames, char *text)
{
	return array_push(&frames->strings, text);
}

struct symbol_frame *frames_add(struct frames *frames, const char *name,
				enum symbol_language language)
{
	struct symbol_frame frame = {
		.name = frames_keep(frames, xstrdup(name)),
		.inlined = frames->list.len > 0,
		.language = language,
	};

	array_push(&frames->list, frame);
	return &frames->list.items[frames->list.len - 1];
}

struct symbol_frame *frames_add_symbol(struct frames *frames, const char *symbol,
				       enum symbol_language language)
{
	AUTO_FREE char *name = NULL;

	if (!frames->options->no_demangle) {
		/* ThinLTO renames a static function with a hash that differs from build to build.
		 */
		AUTO_FREE char *plain = xstrdup(symbol);
		char *hash = strstr(plain, ".llvm.");

		if (hash && hash != plain && language != SYMBOL_GO)
			*hash = '\0';
		name = demangle(plain) ?: TAKE_PTR(plain);
	}
	return frames_add(frames, name ?: symbol, demangle_language(symbol) ?: language);
}

void frames_set_source(struct frames *frames, const char *file, uint32_t line)
{
	struct symbol_frame *frame = &frames->list.items[frames->list.len - 1];

	if (!frames->options->lines || !file || !*file)
		return;
	frame->file = frames_keep(frames, xstrdup(file));
	frame->line = line;
}

void frames_add_dwarf(struct frames *frames, struct debug_info *info, uint64_t address)
{
	size_t count;
	const struct debug_frame *found =
		debug_info_find(info, address, frames->options->lines, &count);

	if (!count || (!frames->list.len && !found[0].name))
		return;
	if (!frames->list.len)
		frames_add_symbol(frames, found[0].name, SYMBOL_OTHER);
	frames_set_source(frames, found[0].file, found[0].line);
	/* Past a call without a name, the next would seem to have been made by the wrong caller. */
	for (size_t i = 1; i < count && found[i].name && !frames->options->no_inline; i++) {
		frames_add_symbol(frames, found[i].name, frames->list.items[i - 1].language);
		frames_set_source(frames, found[i].file, found[i].line);
	}
}
