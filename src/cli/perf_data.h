/* A perf.data file, read through `perf script`. */
#pragma once

#include "import/import.h"

bool perf_data_recognize(struct source *source);
/* `source` reads `fd`, perhaps through gzip, and none of it has been consumed. */
struct profile *perf_data_import(struct source *source, int fd, const char *name,
				 const struct import_options *options, const struct log *log,
				 struct error *err);
