/* From an event's name to what perf_event_open() needs. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"
#include "sampler/target.h"

enum event_class {
	EVENT_COUNTER,	  /* hardware or software: opened on each CPU */
	EVENT_TRACEPOINT, /* this and the next: opened once, for the whole machine */
	EVENT_PROBE,	  /* a kprobe or uprobe */
};

/* One thing to open: a hybrid CPU's event has one per PMU, and a glob one per tracepoint. */
struct event_source {
	char *name;
	/* What to count: type, config, exclusions, precision. Nothing about when to sample. */
	struct perf_event_attr attr;
	char *cpus;	  /* the CPU list that the PMU covers; NULL for all */
	char *probe;	  /* the path or function that `attr` points to */
	bool per_package; /* it counts hardware that CPUs share, so no task and no stack */
	/* Where --weight's field lies in a tracepoint's record. */
	uint16_t field_offset;
	uint8_t field_size;
	bool field_signed;
};

enum event_weight {
	EVENT_WEIGHT_NONE,
	EVENT_WEIGHT_PERIOD,
	EVENT_WEIGHT_FIELD,
	EVENT_WEIGHT_ARGUMENT,
};

struct event {
	char *name; /* as shown to the user */
	enum event_class class;
	bool is_clock;	  /* its period is in nanoseconds */
	bool is_cpu_time; /* a clock, or cycles: samples by frequency stand for CPU time */
	bool is_glob;
	bool fell_back; /* the default was wanted, and there is no PMU */
	ARRAY(struct event_source) sources;
	double scale; /* this and the next: what one count is, where the PMU says; else 0, NULL */
	char *unit;
	enum event_weight weight;
	unsigned weight_argument; /* from 1 */
	char *weight_name;	  /* this and the next: the weight's value type, in pprof's words */
	const char *weight_unit;
};

/*
 * An event to sample. A NULL `name` is the default: cycles, or cpu-clock where cycles cannot be
 * sampled. `weight` is --weight's text, or NULL. `target`, which may be NULL, says whose
 * libraries a uprobe means. An event that this machine lacks is an error that names the nearest
 * one that it has. A lack of privileges is left for the real perf_open() to report.
 *
 * Call event_deinit() after a failure too.
 */
int event_init(struct event *event, const char *name, const char *weight,
	       const struct target *target, struct error *err);
/* An event to count. One that is known, but that this machine lacks, fails with code ENODEV. */
int event_init_counted(struct event *event, const char *name, const struct target *target,
		       struct error *err);
void event_deinit(struct event *event);

bool event_is_uprobe(const struct event *event);
/* The length of the first name in "a,b,c". A comma between a PMU's slashes does not end one. */
size_t event_name_length(const char *list);
/* Whether a counter's source can be opened on `cpu`. */
bool event_source_covers(const struct event_source *source, unsigned cpu);
