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

/*
 * For looking ahead. lines_peek() moves the first whole line, as it is, out of `rest`, which starts
 * as the window. lines_accept() consumes such lines, in order.
 */
static inline struct span lines_window(const struct lines *lines)
{
	return (struct span){ lines->source->data, lines->source->size };
}

static inline bool lines_peek(const struct lines *lines, struct span *rest, struct span *line)
{
	const char *end = memchr(rest->data, lines->ending, rest->size);

	if (!end)
		return false;
	*line = span_head(*rest, end - rest->data);
	*rest = span_from(*rest, line->size + 1);
	return true;
}

static inline void lines_accept(struct lines *lines, struct span line)
{
	source_consume(lines->source, line.size + 1);
	lines->number++;
}
