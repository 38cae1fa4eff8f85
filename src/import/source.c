#include "import/source.h"

#include <poll.h>
#include <string.h>

#include "base/alloc.h"

enum {
	/* Small enough that what is read stays in the CPU's cache until it is parsed. */
	READ_SIZE = 1 << 17
};

static ssize_t read_fd(struct source *source, char *buffer, size_t size)
{
	for (;;) {
		ssize_t got = read(source->fd, buffer, size);

		if (got >= 0)
			return got;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return error_errno(&source->failure, errno, "cannot read");
	}
}

struct source *source_of_fd(int fd)
{
	return xmemdup(&(struct source){ .data = "", .read = read_fd, .fd = fd },
		       sizeof(struct source));
}

struct source *source_of_memory(const void *data, size_t size)
{
	return xmemdup(&(struct source){ .data = size ? data : "", .size = size, .ended = true },
		       sizeof(struct source));
}

void source_destroy(struct source *source)
{
	while (source) {
		struct source *inner = source->inner;

		if (source->release)
			source->release(source->state);
		free(source->buffer);
		free(source);
		source = inner;
	}
}

/* Leaves READ_SIZE bytes free after the window, and returns where. */
static char *make_room(struct source *source)
{
	size_t start = source->buffer ? (size_t)(source->data - source->buffer) : 0;

	if (source->capacity - start - source->size < READ_SIZE) {
		if (start)
			memmove(source->buffer, source->data, source->size);
		start = 0;
		if (source->capacity - source->size < READ_SIZE) {
			source->capacity = source->size + source->size / 2 + READ_SIZE;
			source->buffer = xreallocarray(source->buffer, source->capacity, 1);
		}
		source->data = source->buffer;
	}
	return source->buffer + start + source->size;
}

bool source_want(struct source *source, size_t size)
{
	while (source->size < size && !source->ended) {
		ssize_t got = source->read(source, make_room(source), READ_SIZE);

		if (got < 0)
			source_fail(source);
		else if (got == 0)
			source->ended = true;
		else
			source->size += got;
	}
	return source->size >= size;
}

bool source_starts_with(struct source *source, const char *magic, size_t size)
{
	return source_want(source, size) && memcmp(source->data, magic, size) == 0;
}

void source_fail(struct source *source)
{
	source->ended = source->failed = true;
	source->size = 0;
}

int source_check(const struct source *source, struct error *err)
{
	const struct source *cause = NULL;

	for (; source; source = source->inner) {
		if (source->failed)
			cause = source;
	}
	return cause ? error_set(err, "%s", cause->failure.message) : 0;
}
