/*
 * Tells the kernel where each tracing program attaches.
 *
 * It wants an ID from its own BTF. To find a few, libbpf copies and parses all of that at every
 * load, which is a tenth of the start-up. They are found here in the pass that kernel_types.h makes
 * anyway. IDs are facts of the running kernel, so they are kept for the whole process.
 */
#pragma once

#include "sampler/kernel_types.h"

struct bpf_object;

/* Call it before an object is opened. */
void attach_points_take_over(void);
/* The types that the object's programs attach to, for kernel_types_save() to find. */
kernel_name_list *attach_points_list(const struct bpf_object *object);
/* Call it before an object is loaded. */
void attach_points_prepare(struct bpf_object *object);
