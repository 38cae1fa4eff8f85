/* The kernel's side of a profile, put together. Belongs to one thread at a time. */
#pragma once

#include "process/status.h"
#include "sampler/drain.h"
#include "sampler/hotplug.h"
#include "sampler/publisher.h"
#include "sampler/ring.h"
#include "sampler/sideband.h"
#include "sampler/sources.h"

struct sampler {
	struct sampler_plan plan;
	struct programs *programs;
	struct sideband *sideband;
	struct sources *sources;
	struct hotplug hotplug;
	struct ring ring;
	struct drain *drain;
	struct publisher *publisher;
	pid_list pids; /* the target's, with the descendants that they had at the start */
};

/* Loads and opens everything. Mappings are reported from now on; nothing is counted yet. */
struct sampler *sampler_create(const struct sampler_request *request, const struct log *log,
			       struct error *err);
void sampler_destroy(struct sampler *sampler);

/* Opens events on CPUs that have come online. Returns whether there were any. */
bool sampler_follow_hotplug(struct sampler *sampler, const struct log *log);
/* Puts some of the target's processes in the ring. Returns false when none are left. */
bool sampler_announce_targets(struct sampler *sampler);
/* Captures some of the threads that were already waiting. Returns false when none are left. */
bool sampler_capture_waiting(struct sampler *sampler);
