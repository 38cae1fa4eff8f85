/* Works out, from the live process, which frames a site's record stands for. */
#pragma once

#include "runtime/v8/function.h"

#define V8_NAME_WASM "[wasm]"
#define V8_NAME_REGEXP "[regexp]"

struct v8_reader {
	struct v8_heap heap;
	struct v8_lines lines;
	struct name_cache known;
	bool wants_start_lines; /* which take reading the whole of each script */
};

/* A site's frames are a run of these, root first. */
struct v8_stored_frame {
	uint32_t line;
	uint32_t is_inlined;
	uint32_t start_line;
	/* The name and the file follow, each with a NUL. */
};

/*
 * Writes the frames to `out`. False if they cannot be told. The names that it adds to `known` serve
 * later sites only if the caller confirms them.
 */
bool v8_site_read(struct v8_reader *reader, const struct v8_site_record *record,
		  struct writer *out);
