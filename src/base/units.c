#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"

bool units_parse_u64(const char *text, uint64_t *value)
{
	if (!*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return errno == 0;
}

/* Reads digits with at most one point, whatever the locale. Returns what follows, or NULL. */
static const char *parse_decimal(const char *text, double *value)
{
	size_t whole = strspn(text, DIGITS);
	bool point = text[whole] == '.';
	size_t fraction = point ? strspn(text + whole + 1, DIGITS) : 0;
	double divisor = 1;

	*value = 0;
	for (size_t i = 0; i < whole; i++)
		*value = *value * 10 + (text[i] - '0');
	for (size_t i = 0; i < MIN(fraction, 15); i++) {
		*value = *value * 10 + (text[whole + 1 + i] - '0');
		divisor *= 10;
	}
	*value /= divisor;
	return whole + fraction ? text + whole + point + fraction : NULL;
}

static bool scale(double number, double unit, uint64_t *result)
{
	if (!(number * unit < 0x1p62))
		return false;
	*result = (uint64_t)(number * unit * 2 + 1) / 2;
	return true;
}

bool units_parse_duration(const char *text, bool need_unit, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "", 1e9 },   { "ns", 1 },	{ "us", 1e3 },	 { "ms", 1e6 },	   { "s", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 },
	};
	double number;
	const char *unit = parse_decimal(text, &number);

	for (size_t i = need_unit; unit && i < ARRAY_SIZE(units); i++) {
		if (strcmp(unit, units[i].name) == 0)
			return scale(number, units[i].ns, ns);
	}
	return false;
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "KkMmGgTt";
	double number;
	const char *unit = parse_decimal(text, &number);
	const char *prefix = unit && *unit ? strchr(prefixes, *unit) : NULL;
	unsigned shift = prefix ? 10 * ((prefix - prefixes) / 2 + 1) : 0;

	if (!unit)
		return false;
	if (prefix)
		unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
	if (*unit && strcasecmp(unit, "B") != 0)
		return false;
	return scale(number, (double)(UINT64_C(1) << shift), bytes);
}

struct short_text units_count(uint64_t count)
{
	struct short_text result = { 0 };
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

struct short_text units_duration(uint64_t ns)
{
	struct short_text result;
	uint64_t seconds = (ns + NS_PER_S / 2) / NS_PER_S;
	const size_t size = sizeof(result.text);

	if (ns < 1000)
		snprintf(result.text, size, "%" PRIu64 " ns", ns);
	else if (ns < 999500)
		snprintf(result.text, size, "%.3g us", (double)ns / NS_PER_US);
	else if (ns < 999500000)
		snprintf(result.text, size, "%.3g ms", (double)ns / NS_PER_MS);
	else if (seconds < 120)
		snprintf(result.text, size, "%.1f s", (double)ns / NS_PER_S);
	else if (seconds < 3600)
		snprintf(result.text, size, "%" PRIu64 " min %" PRIu64 " s", seconds / 60,
			 seconds % 60);
	else
		snprintf(result.text, size, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600,
			 seconds / 60 % 60);
	return result;
}

struct short_text units_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "KB", "MB", "GB", "TB" };
	struct short_text result;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit ? 1 : 0, value, names[unit]);
	return result;
}
