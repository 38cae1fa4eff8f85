/* A source file's lines, made safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"

/* All zeros has no lines. */
struct source_file {
	char *text;
	ARRAY(char *) lines;
	struct stat status;
};

/* On failure, `err` has a reason that follows the file's path. */
int source_file_read(struct source_file *file, int fd, struct error *err);
void source_file_deinit(struct source_file *file);

/*
 * Printable UTF-8 with its tabs expanded, for the caller to free. Empty if there is no such line.
 */
char *source_file_line(const struct source_file *file, uint32_t number);

struct line_range {
	uint32_t first;
	uint32_t last;
};

/*
 * Widens the lines that were sampled to the whole function, going by indentation. `start` is the
 * function's first line, or 0 if it has to be found by its name. With `starts_in_body`, its
 * declaration is sought above that line.
 */
struct line_range source_file_widen(const struct source_file *file, struct line_range sampled,
				    uint32_t start, bool starts_in_body, const char *name);
