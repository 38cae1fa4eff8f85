/* The BPF object: opened, sized to a plan, loaded, and its tracing programs attached. */
#pragma once

#include "base/array.h"
#include "sampler/extensions.h"

struct programs;

struct programs *programs_load(const struct sampler_plan *plan, const struct log *log,
			       struct error *err);
void programs_destroy(struct programs *programs);

/* Borrowed: the walkers that are added during the run. */
struct extensions *programs_extensions(const struct programs *programs);
/*
 * Sees that the program for threads that are already waiting is loaded, with the walker of each
 * runtime that has been found. After a failure, the one that there was, if any, remains.
 */
int programs_prepare_iterator(struct programs *programs, struct error *err);

volatile struct sampler_control *programs_control(const struct programs *programs);
/* Borrowed. The map must exist. */
int programs_map_fd(const struct programs *programs, const char *name);
/* A shared array's memory, which lasts as long as the programs. */
void *programs_map_memory(struct programs *programs, const char *name, struct error *err);

/* Borrowed: the program to attach to the plan's perf events. */
int programs_event_fd(const struct programs *programs);
/*
 * Borrowed, or -1. Reading it runs the program for threads that are already waiting, and gives a
 * byte for each.
 */
int programs_iterator_fd(const struct programs *programs);
/* The same for the program that sends a RECORD_PROCESS for each process of the target. */
int programs_target_iterator_fd(const struct programs *programs);
/* The same for the one that sends a HEAP_NEWS_CODE for each. */
int programs_heap_iterator_fd(const struct programs *programs);

/*
 * Hits, by any task, that found the kernel unable to run a program. 0 where it does not count them.
 */
uint64_t programs_missed(struct programs *programs);
/* With the maps of the walk by tables, even if they are yet to be made. */
uint64_t programs_map_bytes(const struct programs *programs);
