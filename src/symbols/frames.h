/* Collects the frames of one address, and owns their text. */
#pragma once

#include "elf/debug_info.h"
#include "symbols/symbolizer.h"

struct frames {
	const struct symbol_options *options;
	ARRAY(struct symbol_frame) list;
	ARRAY(char *) strings;
};

void frames_clear(struct frames *frames);
void frames_deinit(struct frames *frames);

/* Takes `text`, which then lasts until frames_clear(). Passes NULL through. */
const char *frames_keep(struct frames *frames, char *text);

/* Adds a frame under the name as it is. Each after the first is inlined into the one before. */
struct symbol_frame *frames_add(struct frames *frames, const char *name,
				enum symbol_language language);
/* The same for a symbol that may be mangled. `language` applies where it is not. */
struct symbol_frame *frames_add_symbol(struct frames *frames, const char *symbol,
				       enum symbol_language language);
/* Gives the last frame its place in the source, if lines were asked for. `file` may be NULL. */
void frames_set_source(struct frames *frames, const char *file, uint32_t line);

/*
 * Adds the source line and the inlined calls at a link-time address, as far as the options ask
 * for them. If there is no frame yet, DWARF names the function as well.
 */
void frames_add_dwarf(struct frames *frames, struct debug_info *info, uint64_t address);
