#include "export/number.h"

#include <float.h>
#include <math.h>

#include "base/cleanup.h"

void number_write(struct writer *out, double value)
{
	AUTO(writer_deinit) struct writer text = { 0 };
	int decimals;

	if (value >= 0 && value < 0x1p64 && value == floor(value)) {
		writer_u64(out, (uint64_t)value);
		return;
	}
	/* DBL_DIG significant digits hide the error of adding decimal fractions: 0.1 + 0.2. */
	decimals = DBL_DIG - 1 - (int)floor(log10(fabs(value)));
	writer_printf(&text, "%.*f", MAX(decimals, 1), value);
	while (text.data[text.len - 1] == '0')
		text.len--;
	writer_bytes(out, text.data, text.len - (text.data[text.len - 1] == '.'));
}
