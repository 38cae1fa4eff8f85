/*
 * Buffered output, to a descriptor or to memory. A failure is remembered and reported by
 * writer_flush(), so code that writes need not check each call.
 *
 * All zeros is an empty writer to memory, which also serves as a string builder.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct writer {
	char *data;
	size_t len;
	size_t cap;
	bool to_fd;
	int fd;	     /* borrowed */
	int failure; /* the errno of the first failed write */
};

struct writer writer_to_fd(int fd);
/* Does not flush. */
void writer_deinit(struct writer *out);
int writer_flush(struct writer *out, struct error *err);

/* Returns room for `size` bytes; the caller adds what it used to `len`. */
__attribute__((returns_nonnull)) char *writer_reserve(struct writer *out, size_t size);

static inline void writer_bytes(struct writer *out, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(out->cap - out->len > size ? out->data + out->len : writer_reserve(out, size), data,
	       size);
	out->len += size;
}

static inline void writer_char(struct writer *out, char c)
{
	writer_bytes(out, &c, 1);
}

static inline void writer_string(struct writer *out, const char *text)
{
	writer_bytes(out, text, strlen(text));
}

void writer_u64(struct writer *out, uint64_t value);
void writer_printf(struct writer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* What a writer to memory holds, NUL-terminated. It lasts until the next write. */
const char *writer_text(struct writer *out);

/* write() until all is written. Returns 0, or -1 with errno set. */
int write_all(int fd, const void *data, size_t size);
