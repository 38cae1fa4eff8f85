#include "process/process.h"

#include "base/clock.h"
#include "base/memory_bound.h"
#include "base/steady_clock.h"
#include "process/survey.h"

const struct mapping *process_find_mapping(const struct process *process, uint64_t address,
					   uint64_t first, uint64_t last, bool *changed)
{
	const struct mapping *found = NULL;

	*changed = process->ended && last > process->ended;
	for (; process && !found && !*changed; process = process->parent) {
		found = address_space_find(&process->space, address, first, last, changed);
		first = last = process->since;
	}
	return found;
}

static void inherit_all(const struct process *process, struct address_space *space)
{
	for (; process->parent; process = process->parent)
		address_space_inherit(space, &process->parent->space, process->since);
}

void process_flatten(const struct process *process, struct address_space *space)
{
	address_space_inherit(space, &process->space, UINT64_MAX);
	inherit_all(process, space);
}

/* Takes `handle`. */
static void set_handle(struct process *process, struct process_handle *handle)
{
	if (process->handle)
		process->handle->retired_ns = steady_clock_now();
	process_handle_unref(process->handle);
	process->handle = handle;
	handle->jitdump = binary_ref(process->jitdump);
	if (process->since && !process->follows_loss)
		handle->start_ns = steady_clock_now() - (clock_monotonic() - process->since);
}

struct process_handle *process_get_handle(struct process *process)
{
	if (!process->handle) {
		process->handle_job = handle_job_create(process->pid, process->live_tid);
		/* Until the answer comes, a handle that knows only the pid must do. */
		if (!workers_try(process->context->files.workers, &process->handle_job->job))
			set_handle(process, process_handle_create(process->pid, 0));
	}
	if (process->handle_job && job_is_done(&process->handle_job->job)) {
		set_handle(process, TAKE_PTR(process->handle_job->handle));
		job_release(&TAKE_PTR(process->handle_job)->job);
	}
	return process->handle;
}

bool process_is_pending(const struct process *process)
{
	return process->maps_job && !process->ended;
}

bool process_was_found_running(const struct process *process)
{
	return !process->since;
}

bool process_is_being_read(const struct process *process)
{
	return process->maps_job && !job_is_done(&process->maps_job->job);
}

/* An ancestor that was read only after the fork may have unmapped some of what it passed on. */
bool process_is_fully_known(const struct process *process)
{
	while (!process->complete && process->parent && process->parent->read_at <= process->since)
		process = process->parent;
	return process->complete;
}

void process_detach(struct process *process)
{
	struct address_space whole = { 0 };
	size_t inherited = 0;

	for (const struct process *each = process->parent; each; each = each->parent)
		inherited += each->space.live.len;
	/* What it inherited can still be read from /proc, if it is sampled. */
	if (!address_space_may_grow(0, inherited) || memory_holds_over(MEMORY_MAPPINGS, 50)) {
		process->looked_up = false;
		process->parent = NULL;
		return;
	}
	inherit_all(process, &whole);
	array_for_each(mapping, &process->space.past)
		address_space_map(&whole, mapping);
	array_for_each(mapping, &process->space.live)
		address_space_map(&whole, mapping);
	process->complete = process_is_fully_known(process);
	process->looked_up &= process->complete || !memory_is_bounded();
	address_space_deinit(&process->space);
	process->space = whole;
	process->parent = NULL;
}

void process_forget_mappings(struct process *process)
{
	address_space_deinit(&process->space);
	process->complete = process->looked_up = false;
	process->parent = NULL;
}
