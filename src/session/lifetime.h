/* Tells when the processes or threads that the target names have all exited. */
#pragma once

#include "sampler/sampler.h"

struct lifetime {
	const struct sampler *sampler;
	const struct target *target;
	int poller; /* readable when a process has exited; -1 if the target names none */
	ARRAY(int) pidfds;
	size_t alive;
	uint64_t next_check;
};

void lifetime_init(struct lifetime *lifetime, const struct sampler *sampler,
		   const struct target *target);
void lifetime_deinit(struct lifetime *lifetime);

/* Cheap enough to call at every wake-up. `signalled` says that the poller is readable. */
bool lifetime_is_over(struct lifetime *lifetime, bool signalled);
