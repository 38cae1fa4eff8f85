/* The maps that steer the runtimes' walkers. Writing them takes no system call. */
#pragma once

#include "runtime.h"
#include "sampler/publisher.h"

/* Belongs to one thread. */
struct runtime_maps;

/* The programs and the publisher must outlive it, and their plan must have runtimes. */
struct runtime_maps *runtime_maps_create(struct programs *programs, struct publisher *publisher,
					 struct error *err);
void runtime_maps_destroy(struct runtime_maps *maps);

struct runtime_memory *runtime_maps_shared(const struct runtime_maps *maps);

/* Loads the runtime's walker if the run began without it; its step only once it claims code. */
int runtime_maps_add_walker(struct runtime_maps *maps, enum runtime_id runtime, bool claims_code,
			    struct error *err);
/*
 * Does nothing if the entry is there. In a full bucket the oldest gives way, and its process is
 * announced again at its next sample.
 */
void runtime_maps_publish(struct runtime_maps *maps, pid_t pid,
			  const struct runtime_process *process);
void runtime_maps_withdraw(struct runtime_maps *maps, pid_t pid,
			   const struct runtime_process *process);
/* Has each ID sent again when it is next seen. */
void runtime_maps_resend_names(struct runtime_maps *maps);
/* The same for one record's ID. `memory` may be NULL. */
void runtime_memory_resend(struct runtime_memory *memory, const struct runtime_record *record);
