/* Keeps a stranger's bytes as text, wherever they are written. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/writer.h"

/*
 * Decodes the character at the start of `text`, and returns its length. `size` must not be 0.
 * A byte that starts no valid UTF-8 has length 1 and code TEXT_INVALID.
 */
size_t text_decode(const char *text, size_t size, uint32_t *code);
/* Writes up to four bytes of UTF-8, and returns how many. What is no character becomes '?'. */
size_t text_encode(uint32_t code, char *out);
#define TEXT_INVALID UINT32_MAX

/* Whether text_write_clean() would leave it as it is. */
bool text_is_clean(const char *text, size_t size);
/* Control characters, invalid UTF-8 and the characters that XML forbids become '?'. */
void text_write_clean(struct writer *out, const char *text, size_t size);
/* Clean, and escaped for XML or HTML content and quoted attributes. */
void text_write_xml(struct writer *out, const char *text);
/* Clean, as a quoted JSON string that is also safe inside <script> and CDATA. */
void text_write_json(struct writer *out, const char *text);

/*
 * As strsep(), for a file that a person saved: the line has no CR at its end and no byte order mark
 * at its start. `*rest` must not be NULL, and becomes so after the last line.
 */
char *text_take_line(char **rest);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline bool text_is_among(const char *text, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(text, list[i]) == 0)
			return true;
	return false;
}

/* What follows the last '/'. */
static inline const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
