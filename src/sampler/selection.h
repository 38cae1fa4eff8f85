/* Telling the kernel's filter who the target is. */
#pragma once

#include "process/status.h"
#include "sampler/programs.h"

/* `pids` is the target's, with the descendants that they have by now if those are wanted. */
int selection_write(const struct programs *programs, const struct target *target, pid_list *pids,
		    struct error *err);
/* Whether any process that the kernel added to the target is still there. */
bool selection_has_descendants(const struct programs *programs);
