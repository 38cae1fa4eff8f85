/* A stream of bytes with a window that can be looked at before it is consumed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/error.h"

struct source {
	const char *data; /* the window: bytes that are read and not yet consumed */
	size_t size;
	bool ended;  /* nothing follows the window */
	bool failed; /* it ended early, and `failure` says why */
	struct error failure;

	/*
	 * For source.c and the decoders. `read` gives 0 at the end, or fills `failure` and gives
	 * -1.
	 */
	ssize_t (*read)(struct source *source, char *buffer, size_t size);
	void (*release)(void *state);
	void *state;
	struct source *inner;
	int fd;
	char *buffer;
	size_t capacity;
};

/* The descriptor and the memory are borrowed. */
struct source *source_of_fd(int fd);
struct source *source_of_memory(const void *data, size_t size);
/* Also destroys the sources that it decodes. */
void source_destroy(struct source *source);
DEFINE_AUTO_PTR(source, source_destroy)

/* Widens the window to `size` bytes or more, and tells whether there were so many. It may move. */
bool source_want(struct source *source, size_t size);
bool source_starts_with(struct source *source, const char *magic, size_t size);

static inline void source_consume(struct source *source, size_t size)
{
	source->data += size;
	source->size -= size;
}

/* Ends the stream, and drops the window. Fill `failure` too. */
void source_fail(struct source *source);
/* Returns 0, or -1 with the failure of this source or of one that it decodes. */
int source_check(const struct source *source, struct error *err);
