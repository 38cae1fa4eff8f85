/* Notices CPUs that come online. A CPU that goes offline loses its events for good. */
#pragma once

#include "machine/cpus.h"

struct hotplug {
	/* Readable when something may have changed; -1 where uevents are not to be had. */
	int socket;
	struct cpus online;
};

int hotplug_init(struct hotplug *hotplug, struct error *err);
void hotplug_deinit(struct hotplug *hotplug);

/*
 * Fills `arrived` with the CPUs that have come online since the last call. Returns whether any has.
 */
bool hotplug_check(struct hotplug *hotplug, struct cpus *arrived);
