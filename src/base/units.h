/* Numbers, times and sizes as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits and nothing else. */
bool units_parse_u64(const char *text, uint64_t *value);
/* `30`, `1.5`, `500ms`, `2m`, `7d`. A bare number is seconds, unless `need_unit` refuses it. */
bool units_parse_duration(const char *text, bool need_unit, uint64_t *ns);
/* `4096`, `64K`, `1.5G`, `10MiB`: powers of 1,024. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so that it can be a printf() argument: `units_count(n).text`. */
struct short_text {
	char text[40];
};

struct short_text units_count(uint64_t count); /* 1,234,567 */
struct short_text units_duration(uint64_t ns); /* 250 ms, 30.0 s, 2 h 5 min */
struct short_text units_size(uint64_t bytes);  /* 12.5 MB */
