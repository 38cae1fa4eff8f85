/* Splits a source into lines, whatever their endings. */
#pragma once

#include "import/source.h"
#include "import/span.h"

struct lines {
	struct source *source;
	char ending;
	uint64_t number; /* of the last line given, from 1 */
};

/* Lines end with LF, or with CR if the source's window has that and no LF. */
struct lines lines_of(struct source *source);

/* For lines_next(): reads on until the window holds a line, and returns its size. */
size_t lines_refill(struct lines *lines);

/*
 * Gives the next line, without a byte order mark and without trailing white space. It lasts until
 * the next call. A line over the limit fails the source.
 */
static inline bool lines_next(struct lines *lines, struct span *line)
{
	struct source *source = lines->source;
	const char *end = memchr(source->data, lines->ending, source->size);
	size_t size = end ? (size_t)(end - source->data) : lines_refill(lines);

	if (!source->size)
		return false;
	*line = span_trim_end((struct span){ source->data, size });
	span_cut_prefix(line, "\xef\xbb\xbf");
	source_consume(source, size + (size < source->size));
	lines->number++;
	return true;
}
