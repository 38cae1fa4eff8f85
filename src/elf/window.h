/* A buffer over part of a binary, for tables that are too large to read whole. */
#pragma once

#include "base/cursor.h"
#include "elf/binary.h"

#define WINDOW_MAX_READ (16 << 20)
/* A linker reorders functions but not their records, so a pass alternates between places. */
#define WINDOW_VIEWS 6

struct window_view {
	uint8_t *bytes;
	uint64_t at; /* within the part */
	size_t size;
};

struct window {
	struct binary *binary; /* borrowed */
	uint64_t offset;       /* of the part, in the file */
	uint64_t size;
	/* What was read lately, the last used first. Only that one can be large. */
	struct window_view views[WINDOW_VIEWS];
};

/* The part is cut to what the file has. */
struct window window_over(struct binary *binary, uint64_t offset, uint64_t size);
/* Takes `bytes`, which must come from malloc(). Such a window never reads a file. */
struct window window_from_memory(void *bytes, size_t size);
void window_deinit(struct window *window);

/*
 * A cursor on up to `size` bytes from `at`, good until the next call. It is shorter at the end of
 * the part, and has failed if they cannot be read.
 */
struct cursor window_read(struct window *window, uint64_t at, uint64_t size);
