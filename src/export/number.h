/* A sample's value, as the text formats write it. */
#pragma once

#include "base/writer.h"

/* Plain decimal, with no exponent and no trailing zeros. `value` is finite and not negative. */
void number_write(struct writer *out, double value);
