/* Undoes the packing and the encoding of an input. Each takes `source` over, and may return it. */
#pragma once

#include "import/source.h"

/* Unpacks gzip. Other compressed formats give a source that has failed. */
struct source *decode_packing(struct source *source);
/* Turns UTF-16 of either byte order, with or without a byte order mark, into UTF-8. */
struct source *decode_text(struct source *source);
