/* The call chain of a sample in `perf script`'s output: `ADDRESS SYMBOL+OFFSET (MODULE)` lines. */
#pragma once

#include "import/importer.h"

struct perf_frame_line {
	struct span address, symbol, module;
};

/* Whether the line has that form. -F may have left out the symbol and the module. */
bool perf_frame_split(struct span line, struct perf_frame_line *parts);

/* A line that has been parsed. JIT code with inlines gives several frames. */
struct perf_known_line {
	uint64_t address;
	uint32_t first; /* in `known_frames` */
	uint32_t count;
	bool inlined;
	bool unnamed;
};

/* What the frame at the same place in the importer's `frames` came from. */
struct perf_origin {
	uint64_t address;
	bool inlined;
};

struct perf_frames {
	struct importer *importer;
	/* Lines repeat, so each is parsed once. The cache is emptied when it grows large. */
	struct intern known_texts;
	ARRAY(struct perf_known_line) known_lines; /* by text ID, less one */
	frame_list known_frames;
	ARRAY(struct perf_origin) origins;
	bool has_inlines;
	bool last_is_unnamed;
};

void perf_frames_deinit(struct perf_frames *frames);

/* Both add a line's frames to the importer's stack. The first takes only a line seen before. */
bool perf_frames_add_known(struct perf_frames *frames, struct span line);
bool perf_frames_add(struct perf_frames *frames, struct span line);
/* The line that -F +srcline prints after a frame. */
void perf_frames_add_source(struct perf_frames *frames, struct span line);
/* Completes the stack, once all its lines are added. */
void perf_frames_finish(struct perf_frames *frames);
