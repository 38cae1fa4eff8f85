/* The call chain of a sample in `perf script`'s output: `ADDRESS SYMBOL+OFFSET (MODULE)` lines. */
#pragma once

#include "import/importer.h"
#include "import/line_cache.h"

struct perf_frame_line {
	struct span address, symbol, module;
};

/* Whether the line has that form. -F may have left out the symbol and the module. */
bool perf_frame_split(struct span line, struct perf_frame_line *parts);

/* What the frame at the same place in the importer's `frames` came from. */
struct perf_origin {
	uint64_t address;
	bool inlined;
};

struct perf_frames {
	struct importer *importer;
	struct line_cache cache; /* lines repeat, so each is parsed once */
	struct writer parsed;	 /* scratch */
	ARRAY(struct perf_origin) origins;
	bool has_inlines;
	bool last_is_unnamed;
};

struct perf_frames perf_frames_make(struct importer *importer);
void perf_frames_deinit(struct perf_frames *frames);

/* Both add a line's frames to the importer's stack. The first takes only a line seen before. */
bool perf_frames_add_known(struct perf_frames *frames, struct span line);
bool perf_frames_add(struct perf_frames *frames, struct span line);
/*
 * Adds and consumes the frame lines, indented by a tab, that come next in the importer's input.
 * Returns whether there were any.
 */
bool perf_frames_add_following(struct perf_frames *frames);
/* The line that -F +srcline prints after a frame. */
void perf_frames_add_source(struct perf_frames *frames, struct span line);
/* Completes the stack, once all its lines are added. */
void perf_frames_finish(struct perf_frames *frames);
