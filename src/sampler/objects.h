/* The two BPF objects that the binary carries, and their global variables. */
#pragma once

#include "sampler/plan.h"

struct bpf_object;

/*
 * The object has the plan's settings, and only the code that they and `parts` need. `types` is a
 * file for the kernel's types, which is filled if it is empty, and must stay open until the load.
 */
struct bpf_object *objects_open(const struct sampler_plan *plan, struct object_parts parts,
				int types, struct error *err);
/* For -v, once the object is loaded. */
void objects_log_verifier_work(const struct bpf_object *object, const struct log *log);
/* Where a global variable is in the map for its section, such as ".bss". It must exist. */
size_t objects_variable_offset(const struct bpf_object *object, const char *section,
			       const char *name);
