/*
 * Adds to the programs while they run: the walk by tables, and the walkers of runtimes that were
 * not expected. bpf/extensions.h is the other half. Any thread may make these calls.
 */
#pragma once

#include "sampler/objects.h"
#include "sampler/table_maps.h"

struct extensions;

/* `base` is the loaded object, and `types` its file of types. All must outlive the result. */
struct extensions *extensions_create(const struct sampler_plan *plan, struct bpf_object *base,
				     struct table_maps *table_maps, int types,
				     const struct log *log);
void extensions_destroy(struct extensions *extensions);

/* These two wait for the verifier. Only the first call for a runtime does anything, or can fail. */
int extensions_add_side_stack(struct extensions *extensions, unsigned runtime, struct error *err);
int extensions_add_step(struct extensions *extensions, unsigned runtime, struct error *err);
/* Does not wait: a thread loads the walk if it is missing. This call belongs to one thread. */
void extensions_want_table_walk(struct extensions *extensions);

/* The CPU time that adding has taken so far. */
uint64_t extensions_cpu_ns(const struct extensions *extensions);
/* The RUNTIME_BITs of the side stacks that some process has turned out to have. */
unsigned extensions_side_stacks_in_use(const struct extensions *extensions);
/*
 * For a program that may sleep, and so takes no extensions: loads it with the walkers of
 * `runtimes`, and attaches it. The caller owns the link.
 */
struct bpf_link *extensions_load_alone(const struct extensions *extensions, const char *program,
				       unsigned runtimes, struct error *err);
