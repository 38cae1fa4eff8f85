/* speedscope's JSON: one sampled profile, or two for a differential profile. */
#pragma once

#include "base/writer.h"
#include "profile/profile.h"

void speedscope_write(const struct profile *profile, const char *title, struct writer *out);
