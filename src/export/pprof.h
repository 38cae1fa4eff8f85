/*
 * pprof's profile.proto. Group frames are left out, since the labels carry them, and intervals are
 * added together. The default sample type is the last value, unless a later one than the first is
 * shown.
 */
#pragma once

#include "base/writer.h"
#include "profile/profile.h"

/* The gzipped form, as files have it. */
void pprof_write(const struct profile *profile, struct writer *out);
/*
 * The same, with the addresses of nameless frames packed (profile/pprof_packing.h). Other tools do
 * not see them. It takes a copy of the profile, and falls back on pprof_write() where it cannot
 * pack.
 */
void pprof_write_packed(const struct profile *profile, struct writer *out);
/* The bare message. */
void pprof_encode(const struct profile *profile, struct writer *out);

/* What passes between two samples. The strings last as long as the profile. */
struct pprof_period {
	const char *name;
	const char *unit;
	uint64_t value; /* 0 if unknown */
};

/* A clock's period is in nanoseconds, and any other in events, whatever the values weigh. */
struct pprof_period pprof_period_of(const struct profile *profile);
