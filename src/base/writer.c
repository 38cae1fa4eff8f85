#include "base/writer.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
	FD_BUFFER_SIZE = 1 << 16
};

int write_all(int fd, const void *data, size_t size)
{
	const char *rest = data;

	while (size) {
		ssize_t written = write(fd, rest, size);

		if (written >= 0) {
			rest += written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

struct writer writer_to_fd(int fd)
{
	return (struct writer){
		.data = xmalloc(FD_BUFFER_SIZE),
		.cap = FD_BUFFER_SIZE,
		.to_fd = true,
		.fd = fd,
	};
}

void writer_deinit(struct writer *out)
{
	free(out->data);
	*out = (struct writer){ 0 };
}

static void spill(struct writer *out)
{
	if (!out->failure && write_all(out->fd, out->data, out->len) < 0)
		out->failure = errno;
	out->len = 0;
}

int writer_flush(struct writer *out, struct error *err)
{
	if (out->to_fd)
		spill(out);
	return out->failure ? error_errno(err, out->failure, "cannot write") : 0;
}

char *writer_reserve(struct writer *out, size_t size)
{
	if (out->to_fd && out->cap - out->len <= size)
		spill(out);
	if (out->cap - out->len <= size) {
		out->cap = MAX(out->len + size + 64, out->cap * 2);
		out->data = xreallocarray(out->data, out->cap, 1);
	}
	return out->data + out->len;
}

void writer_u64(struct writer *out, uint64_t value)
{
	char digits[20];
	size_t at = sizeof(digits);

	do {
		digits[--at] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	writer_bytes(out, digits + at, sizeof(digits) - at);
}

void writer_printf(struct writer *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(writer_reserve(out, room), room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			out->len += length;
			return;
		}
		room = (size_t)length + 1;
	}
}

const char *writer_text(struct writer *out)
{
	*writer_reserve(out, 1) = '\0';
	return out->data;
}
