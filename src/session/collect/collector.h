/*
 * The half of a session that must keep up with the kernel: a thread that follows mappings,
 * unwinds deferred samples and drains the maps into a queue of batches.
 */
#pragma once

#include "runtime/names.h"
#include "sampler/sampler.h"
#include "session/options.h"
#include "session/raw.h"

struct collector;

struct collector *collector_create(const struct session_options *options, const struct log *log,
				   struct error *err);
void collector_destroy(struct collector *collector);

const struct sampler_plan *collector_plan(const struct collector *collector);
/* NULL if the plan has no runtimes. */
struct name_feed *collector_name_feed(const struct collector *collector);

int collector_start(struct collector *collector, struct error *err);
/*
 * Both drain, the first for the last time, and wait until the batches are ready. That takes at most
 * a second for a slow file system, and ten for tables that are being built.
 */
void collector_stop(struct collector *collector);
void collector_drain(struct collector *collector);
int collector_set_frequency(struct collector *collector, uint64_t frequency, struct error *err);

/* Readable when a batch is queued, or when the targets have just exited. */
int collector_fd(const struct collector *collector);
/* Takes the queue, oldest first. `failure` gets a message if a drain has failed. */
struct raw_batch *collector_take(struct collector *collector, struct error *failure);
uint64_t collector_beginning(const struct collector *collector);
bool collector_targets_exited(const struct collector *collector);
/* Fills in what is not a count of samples. */
void collector_stats(struct collector *collector, struct session_stats *stats);
