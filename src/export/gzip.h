#pragma once

#include "base/writer.h"

/* Writes `data` as one gzip member. */
void gzip_write(struct writer *out, const void *data, size_t size);
/*
 * The same, for data whose nature changes at the offsets in `ends`, the last of which is its size.
 * Each section that is large enough gets a Huffman code of its own, which zlib would not give it.
 */
void gzip_write_sections(struct writer *out, const void *data, const size_t *ends, size_t count);
