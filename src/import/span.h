/* A piece of a line. It is not NUL-terminated, and it may hold any byte. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *data;
	size_t size;
};

#define SPAN_NOT_FOUND SIZE_MAX

static inline bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_hex(char c)
{
	return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline struct span span_head(struct span span, size_t size)
{
	return (struct span){ span.data, size };
}

static inline struct span span_from(struct span span, size_t at)
{
	/* An empty span may be NULL, and C forbids even adding 0 to that. */
	return at ? (struct span){ span.data + at, span.size - at } : span;
}

static inline bool span_starts(struct span span, const char *text)
{
	return span.size >= strlen(text) && memcmp(span.data, text, strlen(text)) == 0;
}

static inline bool span_ends(struct span span, const char *text)
{
	return span.size >= strlen(text) &&
	       memcmp(span.data + span.size - strlen(text), text, strlen(text)) == 0;
}

static inline bool span_equals(struct span a, struct span b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
	return span_equals(span, span_of(text));
}

/* These two remove `text` if it is there, and tell whether it was. */
static inline bool span_cut_prefix(struct span *span, const char *text)
{
	if (!span_starts(*span, text))
		return false;
	*span = span_from(*span, strlen(text));
	return true;
}

static inline bool span_cut_suffix(struct span *span, const char *text)
{
	if (!span_ends(*span, text))
		return false;
	span->size -= strlen(text);
	return true;
}

/* How many bytes at the start, or at the end, pass the test. */
static inline size_t span_count(struct span span, bool (*test)(char))
{
	size_t count = 0;

	while (count < span.size && test(span.data[count]))
		count++;
	return count;
}

static inline size_t span_count_back(struct span span, bool (*test)(char))
{
	size_t count = 0;

	while (count < span.size && test(span.data[span.size - 1 - count]))
		count++;
	return count;
}

static inline bool span_is_all(struct span span, bool (*test)(char))
{
	return span.size && span_count(span, test) == span.size;
}

static inline struct span span_trim_end(struct span span)
{
	return span_head(span, span.size - span_count_back(span, is_space));
}

static inline struct span span_trim(struct span span)
{
	return span_trim_end(span_from(span, span_count(span, is_space)));
}

/* Moves the first word out of `rest`. It is empty if there is none. */
static inline struct span span_take_word(struct span *rest)
{
	struct span word = span_from(*rest, span_count(*rest, is_space));
	size_t size = 0;

	while (size < word.size && !is_space(word.data[size]))
		size++;
	*rest = span_from(word, size);
	return span_head(word, size);
}

/* Offsets, or SPAN_NOT_FOUND. */
size_t span_find(struct span span, const char *text);
size_t span_find_last(struct span span, const char *text);

static inline bool span_has(struct span span, const char *text)
{
	return span_find(span, text) != SPAN_NOT_FOUND;
}

/* What follows the last '/'. */
struct span span_basename(struct span path);

/* Decimal digits and nothing else. */
bool span_to_u64(struct span span, uint64_t *value);
/* The last 16 digits of a span that is all hex. */
uint64_t span_hex_value(struct span span);
/* A count: `12`, `0.5` or `1e+06`, below 10^30. */
bool span_to_count(struct span span, double *value);
