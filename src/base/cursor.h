/*
 * The one way to parse binary data. A read past the end returns zero and sets `failed`, which
 * stays set, so a parser may read a whole record and check once. Integers are little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t size;
	size_t at;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data ? data : (const void *)"", .size = data ? size : 0 };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->size;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->size - cursor->at;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->failed || offset > cursor->size)
		cursor_fail(cursor);
	else
		cursor->at = offset;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return cursor->data + cursor->at - size;
}

/* Steps over `size` bytes and returns a cursor on them alone. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	struct cursor slice = cursor_over(cursor_bytes(cursor, size), size);

	slice.failed = cursor->failed;
	return slice;
}

/* `size` is 1 to 8. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;

	if (bytes && size <= sizeof(value))
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

/* Unsigned LEB128, which is also protobuf's and Go's varint. */
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 70; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	size_t start = cursor->at;
	uint64_t value = cursor_uleb(cursor);
	size_t bits = (cursor->at - start) * 7;

	if (!cursor->failed && bits < 64 && (value >> (bits - 1)))
		value |= ~(uint64_t)0 << bits;
	return (int64_t)value;
}

/* Steps over a NUL-terminated string and returns it, or "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->data + cursor->at, cursor_left(cursor));
	const char *text = cursor_bytes(cursor, length + 1);

	return text ? text : "";
}
