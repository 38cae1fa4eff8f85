#include "import/span.h"

#include <math.h>

enum {
	MAX_EXACT_DIGITS = 19
};

size_t span_find(struct span span, const char *text)
{
	const char *found = span.size ? memmem(span.data, span.size, text, strlen(text)) : NULL;

	return found ? (size_t)(found - span.data) : SPAN_NOT_FOUND;
}

size_t span_find_last(struct span span, const char *text)
{
	for (size_t end = span.size; end;) {
		const char *found = memrchr(span.data, text[0], end);

		if (!found)
			break;
		end = found - span.data;
		if (span_starts(span_from(span, end), text))
			return end;
	}
	return SPAN_NOT_FOUND;
}

struct span span_basename(struct span path)
{
	size_t slash = span_find_last(path, "/");

	return slash == SPAN_NOT_FOUND ? path : span_from(path, slash + 1);
}

bool span_to_u64(struct span span, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < span.size; i++) {
		if (!is_digit(span.data[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, span.data[i] - '0', &sum))
			return false;
	}
	*value = sum;
	return span.size;
}

uint64_t span_hex_value(struct span span)
{
	uint64_t value = 0;

	for (size_t i = 0; i < span.size; i++)
		value = value << 4 | ((span.data[i] & 0xf) + (is_digit(span.data[i]) ? 0 : 9));
	return value;
}

static bool parse_exponent(struct span span, double *exponent)
{
	bool negative;
	uint64_t size;

	if (!span_cut_prefix(&span, "e") && !span_cut_prefix(&span, "E"))
		return false;
	/* Without its sign it could be a hex address, such as 401e20. */
	negative = span_cut_prefix(&span, "-");
	if ((!negative && !span_cut_prefix(&span, "+")) || !span_to_u64(span, &size))
		return false;
	*exponent += negative ? -(double)size : (double)size;
	return true;
}

/* strtod() would follow the locale, and would take `nan`, `inf` and hex. */
bool span_to_count(struct span span, double *value)
{
	uint64_t digits = 0;
	unsigned significant = 0;
	double exponent = 0;
	bool point = false;
	size_t at = 0;

	for (; at < span.size; at++) {
		if (span.data[at] == '.' && !point) {
			point = true;
		} else if (!is_digit(span.data[at])) {
			break;
		} else if (significant < MAX_EXACT_DIGITS) {
			digits = digits * 10 + (span.data[at] - '0');
			significant += digits > 0;
			exponent -= point;
		} else {
			exponent += !point;
		}
	}
	if (at <= point || (at < span.size && !parse_exponent(span_from(span, at), &exponent)))
		return false;
	*value = (double)digits;
	if (exponent != 0)
		*value = exponent < 0 ? *value / pow(10, -exponent) : *value * pow(10, exponent);
	return *value < 1e30;
}
