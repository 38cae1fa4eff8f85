/* Takes the addresses of nameless frames out of a profile, as profile/pprof_packing.h describes. */
#pragma once

#include "base/writer.h"
#include "profile/pprof_packing.h"
#include "profile/profile.h"

struct packed_addresses {
	struct profile *plain; /* without them; its samples must be written in their order */
	struct writer streams[PACKED_STREAM_COUNT];
	uint64_t frames; /* in all the stacks that a reader will make */
};

/* False if there are none, or a value is not a whole number. `packed` starts as zeros. */
bool packed_addresses_make(struct packed_addresses *packed, const struct profile *profile);
void packed_addresses_deinit(struct packed_addresses *packed);
