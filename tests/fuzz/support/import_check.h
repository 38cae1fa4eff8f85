/* What every importer's fuzz target does with its input. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Reads `data` as `format`, or as what it looks like if that is NULL, and writes the profile in
 * one format or another. Aborts if a trip through pprof, a merge or the way that the input arrives
 * changes the folded text.
 */
int import_check(const char *format, const uint8_t *data, size_t size);
