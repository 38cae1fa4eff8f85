#include "export/style/amount.h"

#include <math.h>

#include "base/units.h"

struct amount_unit amount_unit_of(const struct profile *profile, unsigned value,
				  const struct graph_options *options)
{
	static const struct amount_unit known[] = {
		{ AMOUNT_TIME, 1, "nanoseconds" },    { AMOUNT_TIME, 1e3, "microseconds" },
		{ AMOUNT_TIME, 1e6, "milliseconds" }, { AMOUNT_TIME, 1e9, "seconds" },
		{ AMOUNT_BYTES, 1, "bytes" },
	};
	const char *name = profile_string(profile, profile->value_types[value].name);
	const char *unit = profile_string(profile, profile->value_types[value].unit);
	bool drawn = value == profile->shown;
	double factor = drawn ? options->factor : 1;

	if (drawn && options->count_name)
		return (struct amount_unit){ AMOUNT_COUNT, factor, options->count_name };
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(unit, known[i].name) == 0)
			return (struct amount_unit){ known[i].style, known[i].scale * factor,
						     name };
	}
	return (struct amount_unit){ AMOUNT_COUNT, factor,
				     *unit && strcmp(unit, "count") != 0 ? unit : name };
}

static void write_count(struct writer *out, double count)
{
	double hundredths = round(count * 100);
	int fraction = (int)fmod(hundredths, 100);

	if (!(count < 1e19) || (count > 0 && count < 1)) {
		writer_printf(out, "%.3g", count);
	} else if (count >= 1e12) {
		writer_string(out, units_count((uint64_t)round(count)).text);
	} else {
		writer_string(out, units_count((uint64_t)hundredths / 100).text);
		if (fraction)
			writer_printf(out, fraction % 10 ? ".%02d" : ".%d",
				      fraction % 10 ? fraction : fraction / 10);
	}
}

/* Three significant digits, in the largest of the NULL-terminated `names` that fits. */
static void write_scaled(struct writer *out, double amount, double step, const char *const *names)
{
	for (; amount >= step - 0.5 && names[1]; names++)
		amount /= step;
	if (amount >= 99.95)
		write_count(out, round(amount));
	else
		writer_printf(out, "%.3g", amount);
	writer_printf(out, " %s", *names);
}

void amount_write(struct writer *out, const struct amount_unit *unit, double value)
{
	static const char *const times[] = { "ns", "µs", "ms", "s", NULL };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };
	double amount = value * unit->scale;

	if (unit->style == AMOUNT_TIME) {
		write_scaled(out, amount, 1000, times);
	} else if (unit->style == AMOUNT_BYTES) {
		write_scaled(out, amount, 1024, sizes);
	} else {
		write_count(out, amount);
		writer_printf(out, " %s", unit->name);
	}
}
