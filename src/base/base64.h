#pragma once

#include "base/writer.h"

/* RFC 4648's standard alphabet, padded, on one line. */
void base64_write(struct writer *out, const void *data, size_t size);
