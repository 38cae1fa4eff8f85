#include "agent/time_window.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_SECONDS (INT64_MAX / NS_PER_S - 1)

struct moment {
	bool is_time_of_day; /* `ns` is not known until it has been given a day */
	uint64_t ns;
	struct tm fields;
	uint64_t fraction_ns;
	bool has_zone;
	time_t zone_offset; /* seconds east of UTC */
};

static bool skip(const char **text, const char *any_of)
{
	bool found = **text && strchr(any_of, **text);

	*text += found;
	return found;
}

static bool read_number(const char **text, int min_digits, int max_digits, int limit, int *value)
{
	int digits = 0;

	for (*value = 0; digits < max_digits && isdigit((unsigned char)**text); digits++)
		*value = *value * 10 + *(*text)++ - '0';
	return digits >= min_digits && *value <= limit;
}

static void read_fraction(const char **text, uint64_t *ns)
{
	if (!skip(text, "."))
		return;
	for (uint64_t unit = NS_PER_S / 10; isdigit((unsigned char)**text); unit /= 10)
		*ns += unit * (*(*text)++ - '0');
}

static bool read_zone(const char **text, struct moment *moment)
{
	int hours, minutes = 0, sign;

	skip(text, " ");
	if (text_starts_with(*text, "UTC")) {
		*text += strlen("UTC");
		return moment->has_zone = true;
	}
	moment->has_zone = **text;
	sign = **text == '-' ? -1 : 1;
	if (!moment->has_zone || skip(text, "Zz"))
		return true;
	if (!skip(text, "+-") || !read_number(text, 2, 2, 23, &hours))
		return false;
	if ((skip(text, ":") || **text) && !read_number(text, 2, 2, 59, &minutes))
		return false;
	moment->zone_offset = (time_t)sign * (hours * 60 + minutes) * 60;
	return true;
}

static bool parse_clock(const char *text, struct moment *moment)
{
	if (!read_number(&text, 1, 2, 23, &moment->fields.tm_hour) || !skip(&text, ":") ||
	    !read_number(&text, 2, 2, 59, &moment->fields.tm_min))
		return false;
	if (skip(&text, ":")) {
		if (!read_number(&text, 2, 2, 59, &moment->fields.tm_sec))
			return false;
		read_fraction(&text, &moment->fraction_ns);
	}
	return read_zone(&text, moment) && !*text;
}

static uint64_t to_ns(const struct moment *moment, struct tm fields)
{
	time_t seconds;

	fields.tm_isdst = -1;
	seconds = moment->has_zone ? timegm(&fields) - moment->zone_offset : mktime(&fields);
	return (uint64_t)CLAMP(seconds, 0, MAX_SECONDS) * NS_PER_S + moment->fraction_ns;
}

static bool parse_date(const char *text, struct moment *moment)
{
	struct tm *fields = &moment->fields, normal;

	if (!read_number(&text, 4, 4, 9999, &fields->tm_year) || !skip(&text, "-") ||
	    !read_number(&text, 2, 2, 12, &fields->tm_mon) || !skip(&text, "-") ||
	    !read_number(&text, 2, 2, 31, &fields->tm_mday))
		return false;
	fields->tm_year -= 1900;
	fields->tm_mon--;
	normal = *fields;
	timegm(&normal);
	if (normal.tm_mon != fields->tm_mon || normal.tm_mday != fields->tm_mday)
		return false;
	if (*text && !(skip(&text, "Tt ") && parse_clock(text, moment)))
		return false;
	moment->ns = to_ns(moment, *fields);
	return true;
}

static bool parse_unix(const char *text, struct moment *moment)
{
	uint64_t seconds;
	char *end;

	if (!skip(&text, "@") || !isdigit((unsigned char)*text))
		return false;
	seconds = strtoull(text, &end, 10);
	text = end;
	moment->ns = seconds * NS_PER_S;
	read_fraction(&text, &moment->ns);
	return !*text && seconds <= MAX_SECONDS;
}

static bool parse_age(const char *text, uint64_t now_ns, struct moment *moment)
{
	AUTO_FREE char *length = xstrdup(text + (*text == '-'));
	uint64_t age = 0;

	if (text_ends_with(length, " ago"))
		length[strlen(length) - strlen(" ago")] = '\0';
	if (strcmp(text, "now") != 0 && !units_parse_duration(length, true, &age))
		return false;
	moment->ns = now_ns - MIN(age, now_ns);
	return true;
}

static int parse_moment(const char *option, const char *text, uint64_t now_ns,
			struct moment *moment, struct error *err)
{
	if (!text || parse_age(text, now_ns, moment) || parse_unix(text, moment) ||
	    parse_date(text, moment))
		return 0;
	*moment = (struct moment){ .is_time_of_day = true };
	if (parse_clock(text, moment))
		return 0;
	return error_set(err,
			 "%s: '%s' is not a time; write 03:10, '2030-01-31 03:10', 15m (ago) or "
			 "@SECONDS",
			 option, text);
}

/* The time of day, `days` after the day on which `anchor_ns` falls. */
static uint64_t on_day(const struct moment *moment, uint64_t anchor_ns, int days)
{
	time_t anchor = (time_t)(anchor_ns / NS_PER_S) + moment->zone_offset;
	struct tm fields;

	(moment->has_zone ? gmtime_r : localtime_r)(&anchor, &fields);
	fields.tm_mday += days;
	fields.tm_hour = moment->fields.tm_hour;
	fields.tm_min = moment->fields.tm_min;
	fields.tm_sec = moment->fields.tm_sec;
	return to_ns(moment, fields);
}

static void place_before(struct moment *moment, uint64_t anchor_ns)
{
	if (moment->is_time_of_day)
		moment->ns = on_day(moment, anchor_ns, -(on_day(moment, anchor_ns, 0) > anchor_ns));
}

static void place_after(struct moment *moment, uint64_t anchor_ns)
{
	if (moment->is_time_of_day)
		moment->ns = on_day(moment, anchor_ns, on_day(moment, anchor_ns, 0) < anchor_ns);
}

int time_window_parse(const char *since, const char *until, uint64_t now_ns,
		      struct time_window *window, struct error *err)
{
	struct moment first = { 0 }, last = { .ns = UINT64_MAX };

	tzset();
	if (parse_moment("--since", since, now_ns, &first, err) < 0 ||
	    parse_moment("--until", until, now_ns, &last, err) < 0)
		return -1;
	place_before(&first, last.is_time_of_day ? now_ns : MIN(last.ns, now_ns));
	if (since)
		place_after(&last, first.ns);
	else
		place_before(&last, now_ns);
	if (first.ns >= last.ns)
		return error_set(err, "--until (%s) is not after --since (%s)",
				 time_window_format(last.ns).text,
				 time_window_format(first.ns).text);
	*window = (struct time_window){ first.ns, last.ns };
	return 0;
}

struct time_text time_window_format(uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct time_text result = { "" };
	struct tm local;

	strftime(result.text, sizeof(result.text), "%F %T %Z", localtime_r(&seconds, &local));
	return result;
}
