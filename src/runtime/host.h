/* What a runtime's walker works with when it runs on the host, and not in BPF. */
#pragma once

#include "control.h"
#include "runtime.h"
#include "runtime/reuse.h"

struct runtime_host {
	const struct sampler_config *config;
	struct runtime_memory *shared;
	/* Takes a record that BPF would have put in the ring. False if there is no room. */
	bool (*send)(void *context, const void *record, size_t size);
	void *context;
	struct process_memory memory;
	struct runtime_process process;
	struct reuse_watch *reuse; /* for a step: this walk's own */
};
