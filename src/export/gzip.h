#pragma once

#include "base/writer.h"

/* Writes `data` as one gzip member. */
void gzip_write(struct writer *out, const void *data, size_t size);
