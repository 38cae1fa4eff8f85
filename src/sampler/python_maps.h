/* The maps that steer the walk of Python frames. Writing them takes no system call. */
#pragma once

#include "python.h"
#include "sampler/programs.h"

struct python_maps;

/* The programs must outlive it, and their plan must have Python frames. */
struct python_maps *python_maps_create(struct programs *programs, struct error *err);
void python_maps_destroy(struct python_maps *maps);

/* These two belong to one thread. */
void python_maps_publish(struct python_maps *maps, uint32_t pid,
			 const struct python_process *process);
void python_maps_withdraw(struct python_maps *maps, uint32_t pid);

/* Has every name sent again when it is next seen. Any thread may call it. */
void python_maps_resend_names(struct python_maps *maps);
