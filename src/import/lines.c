#include "import/lines.h"

#include <inttypes.h>

#include "base/units.h"
#include "import/limits.h"

struct lines lines_of(struct source *source)
{
	bool only_returns = !memchr(source->data, '\n', source->size) &&
			    memchr(source->data, '\r', source->size);

	return (struct lines){ source, only_returns ? '\r' : '\n', 0 };
}

size_t lines_refill(struct lines *lines)
{
	struct source *source = lines->source;

	for (size_t searched = source->size;; searched = source->size) {
		const char *end;
		size_t size;

		if (!source_want(source, searched + 1))
			return source->size;
		end = memchr(source->data + searched, lines->ending, source->size - searched);
		size = end ? (size_t)(end - source->data) : source->size;
		if (size > IMPORT_MAX_LINE) {
			error_set(&source->failure,
				  "line %" PRIu64 " is longer than the limit of %s",
				  lines->number + 1, units_size(IMPORT_MAX_LINE).text);
			source_fail(source);
			return 0;
		}
		if (end)
			return size;
	}
}
