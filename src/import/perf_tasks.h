/* The root frame and the labels that the names and IDs in a `perf script` header come to. */
#pragma once

#include "import/importer.h"
#include "import/perf_header.h"

struct perf_task {
	uint32_t frame; /* 0 where there is no name */
	uint32_t labels;
};

/* Set `importer`, and leave the rest zero. */
struct perf_tasks {
	struct importer *importer;
	struct intern keys;
	ARRAY(struct perf_task) known; /* by key ID, less one */
	struct writer scratch;
};

void perf_tasks_deinit(struct perf_tasks *tasks);
struct perf_task perf_tasks_find(struct perf_tasks *tasks, const struct perf_header *header);
