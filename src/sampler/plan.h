/* From what the user asked for and what the machine allows, to what is loaded and how large. */
#pragma once

#include "base/log.h"
#include "control.h"
#include "event/event.h"
#include "heap.h"
#include "process/target.h"
#include "sampler/settings.h"

/* What samples must be told apart by, besides process and stack. */
struct sample_labels {
	bool threads;
	bool cpus;
	bool cgroups;
	uint32_t v1_hierarchy;
};

struct sampler_request {
	const struct target *target;
	struct sampling_settings settings;
	struct sample_labels labels;
	uint64_t drain_ns;
	bool lines;
	bool can_load_later;	    /* it keeps the privilege to load programs */
	unsigned expected_runtimes; /* whose walkers must be there from the first sample */
	bool is_delayed;	    /* sampling begins some time after the target may have */
};

/* In entries, where not said. */
struct map_sizes {
	uint32_t counts;
	uint32_t chunks;
	uint32_t selectors;
	uint32_t waits;
	uint32_t heap_blocks;
	uint32_t ring_bytes;
	uint32_t step_ring_bytes;
	uint32_t arena_cells;
	uint32_t cpus; /* possible ones */
};

/* What one copy of the BPF object is built with. struct sampler_config explains the first three. */
struct object_parts {
	unsigned runtimes;
	unsigned hooks;
	bool lacks_table_walk;
	bool lacks_table_maps; /* no program has the walk, so its maps can wait too */
};

/* When the program for threads that are already waiting is loaded. */
enum sleepers_plan {
	SLEEPERS_NONE, /* there can be no such threads */
	SLEEPERS_FIRST,
	SLEEPERS_ONCE_MET, /* when it is known which runtimes they have */
};

struct sampler_plan {
	enum sampling_mode mode;
	struct event event; /* no sources in a mode that samples no event */
	uint64_t frequency; /* this or the next is 0; both, with no event */
	uint64_t period;
	/* With a frequency: what the event counts in a busy CPU's second, or 0 if that varies. */
	uint64_t busy_rate;
	bool joins;	       /* each wait is counted with the stack that ended it */
	bool shows_samples;    /* a stack's width is its samples, though they have weights */
	bool legacy;	       /* the kernel needs the programs without bpf_loop */
	bool has_uprobe_links; /* see uprobes_have_links() */
	enum sleepers_plan sleepers;
	struct heap_config heap;
	struct sampler_config config;
	struct object_parts first; /* what is loaded at the start */
	struct map_sizes sizes;
};

/* Call plan_deinit() after a failure too. */
int plan_init(struct sampler_plan *plan, const struct sampler_request *request,
	      const struct log *log, struct error *err);
void plan_deinit(struct sampler_plan *plan);

/* The attach cookie of the event's source at `index`. */
uint64_t plan_cookie(const struct sampler_plan *plan, size_t index);

/* Whether threads are followed across context switches. */
static inline bool plan_follows_waits(const struct sampler_plan *plan)
{
	return plan->config.phases != 0;
}

static inline bool plan_uses_frame_pointers(const struct sampler_plan *plan)
{
	return plan->config.user_stack == USER_STACK_HELPER ||
	       plan->config.user_stack == USER_STACK_FRAME_POINTER;
}

static inline bool plan_samples_counter(const struct sampler_plan *plan)
{
	return plan->event.sources.len && plan->event.class == EVENT_COUNTER;
}
