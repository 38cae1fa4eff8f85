#include "runtime/step.h"

#include "runtime/host_platform.h"
#include "runtime_walkers.h"

enum unwind_outcome runtime_step(const struct runtime_host *host, struct walker *walker,
				 const struct stack_snapshot *snapshot)
{
#define STEP_OF(name) [RUNTIME_##name] = name##_step,
	static enum unwind_outcome (*const steps[RUNTIME_COUNT])(const struct runtime_call *) = {
		[RUNTIME_NONE] = NULL, EACH_IN_STACK_RUNTIME(STEP_OF)
	};
	remote_task target = { snapshot, &host->memory };
	const struct runtime_call call = { walker, &target, host };
	enum unwind_outcome outcome;

	if (!steps[host->process.runtime])
		return UNWIND_UNSUPPORTED;
	walker->runtime.process = host->process;
	walker->runtime.pid = host->memory.pid;
	walker->runtime.tid = snapshot->tid;
	outcome = steps[host->process.runtime](&call);
	host->reuse->frames_end = walker->walk.sp;
	return outcome;
}
