/* Makes a batch of raw samples from what a drain found. */
#pragma once

#include "session/deferred.h"
#include "session/ledger.h"

struct harvest {
	struct tracker *tracker;
	struct deferred *deferred;
	struct ledger ledger;
	address_list addresses;
};

void harvest_init(struct harvest *harvest, struct tracker *tracker, struct deferred *deferred);
void harvest_deinit(struct harvest *harvest);

/* All of the epoch's deferred samples must have been unwound. `last` ends the waits in progress. */
struct raw_batch *harvest_batch(struct harvest *harvest, const struct drained *drained, bool last);
