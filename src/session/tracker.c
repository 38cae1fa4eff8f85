#include "session/tracker.h"

#include <stdio.h>

#include "base/clock.h"

/* How long a process that has put new code at an old address is expected to do so again. */
#define REUSE_SUSPICION_NS NS_PER_S
#define REST_NS (3 * NS_PER_MS)
/* For when the target is some processes that have settled, and the records are all of others. */
#define LONG_REST_NS (20 * NS_PER_MS)
#define SETTLED_NS NS_PER_S

static void on_catch_up(void *context)
{
	tracker_catch_up(context);
}

static void on_mapped(void *context, struct process *process, enum map_effect effect)
{
	struct tracker *tracker = context;
	struct publisher *publisher = tracker->sampler->publisher;

	tracker->last_mapped = clock_monotonic();
	publisher_withdraw(publisher, process->pid);
	python_finder_mapped(tracker->python, process);
	if (effect == MAP_EFFECT_REPLACED)
		publisher_require_times(publisher, process->pid,
					clock_monotonic() + REUSE_SUSPICION_NS);
}

static void on_ended(void *context, struct process *process)
{
	struct publisher *publisher = ((struct tracker *)context)->sampler->publisher;

	publisher_withdraw(publisher, process->pid);
	publisher_new_generation(publisher, process->pid);
	python_finder_forget(((struct tracker *)context)->python, process);
}

static void on_dropped(void *context, struct process *process)
{
	python_finder_forget(((struct tracker *)context)->python, process);
	if (!process->ended)
		publisher_withdraw(((struct tracker *)context)->sampler->publisher, process->pid);
}

static void select_targets(struct tracker *tracker, const struct target *target)
{
	struct task_status status;

	array_for_each(pid, &tracker->sampler->pids)
		process_table_select(tracker->processes, *pid, target->follow_children);
	array_for_each(tid, &target->tids) {
		if (task_status_read(*tid, &status))
			process_table_select(tracker->processes, status.pid,
					     target->follow_children);
	}
}

void tracker_init(struct tracker *tracker, struct sampler *sampler, const struct target *target,
		  struct cgroup_names *cgroups)
{
	const struct process_hooks hooks = { tracker, on_catch_up, on_mapped, on_ended,
					     on_dropped };

	*tracker = (struct tracker){ sampler, process_table_create(&hooks), .cgroups = cgroups };
	select_targets(tracker, target);
}

void tracker_deinit(struct tracker *tracker)
{
	process_table_destroy(tracker->processes);
	array_deinit(&tracker->kernel_symbols);
}

static void on_process_change(void *context, const struct process_change *change)
{
	const struct tracker *tracker = context;

	if (tracker->sampler->plan.config.user_stack != USER_STACK_NONE)
		process_table_apply(tracker->processes, change);
}

static void on_kernel_code(void *context, const struct kernel_code_change *change)
{
	struct kernel_symbol_event event = { change->time, change->address, change->size,
					     change->removed, "" };

	snprintf(event.name, sizeof(event.name), "%s", change->name);
	array_push(&((struct tracker *)context)->kernel_symbols, event);
}

static void on_loss(void *context, uint64_t from, uint64_t to)
{
	process_table_note_loss(((struct tracker *)context)->processes, from, to);
}

void tracker_catch_up(struct tracker *tracker)
{
	const struct sideband_sink sink = { tracker, on_process_change, on_kernel_code, on_loss };

	tracker->known_until = sideband_read(tracker->sampler->sideband, &sink);
}

uint64_t tracker_rest_until(const struct tracker *tracker)
{
	const struct sampler_config *config = &tracker->sampler->plan.config;
	bool is_settled = config->selector_kinds & (1 << SELECT_PID | 1 << SELECT_TID) &&
			  !config->follow_children &&
			  tracker->known_until > tracker->last_mapped + SETTLED_NS;

	return tracker->known_until + (is_settled ? LONG_REST_NS : REST_NS);
}

static void find_python(void *finder, struct process *process)
{
	python_finder_sampled(finder, process);
}

void tracker_meet_targets(struct tracker *tracker)
{
	if (!tracker->python || tracker->sampler->plan.config.from_exec)
		return;
	tracker_catch_up(tracker);
	process_table_read_selected(tracker->processes, find_python, tracker->python);
}

struct process *tracker_find(struct tracker *tracker, const struct count_key *key, pid_t tid,
			     uint64_t time)
{
	const struct process_identity identity = { (pid_t)key->pid, tid, key->start_time,
						   key->exec_id };

	if (!key->pid || tracker->sampler->plan.config.user_stack == USER_STACK_NONE)
		return NULL;
	if (time > tracker->known_until)
		tracker_catch_up(tracker);
	return process_table_find(tracker->processes, &identity, time);
}

struct process *tracker_meet(struct tracker *tracker, const struct process_record *record)
{
	const struct count_key *key = &record->key;
	struct process *process = tracker_find(tracker, key, (pid_t)record->tid, record->time);

	if (tracker->cgroups)
		cgroup_names_lookup(tracker->cgroups, key->cgroup_v2, key->cgroup_v1,
				    (pid_t)key->pid);
	if (process)
		python_finder_sampled(tracker->python, process);
	if (process && process->has_anonymous_code)
		process_get_handle(process);
	return process;
}

void tracker_resolve(struct process *process, const uint64_t *addresses, size_t count,
		     uint64_t since, bool by_tables, struct raw_stack *stack)
{
	const struct mapping *mapping = NULL;

	array_reserve(&stack->user, count);
	for (size_t i = 0; i < count; i++) {
		struct raw_frame frame = { .offset = addresses[i] };
		bool changed = false;

		if (process &&
		    (!mapping || addresses[i] - mapping->start >= mapping->end - mapping->start))
			mapping = process_find_mapping(process, addresses[i], since,
						       stack->when.last, &changed);
		/* A frame-pointer chain can run on into data. */
		if (!mapping && !changed && i > 0) {
			stack->outcome = by_tables ? UNWIND_UNKNOWN_CODE : UNWIND_CHAIN_END;
			return;
		}
		if (mapping && mapping->file) {
			frame.binary = binary_ref(mapping->file->binary);
			frame.offset = addresses[i] - mapping->start + mapping->offset;
		} else if (mapping) {
			frame.anonymous = true;
			if (!stack->process)
				stack->process = process_handle_ref(process_get_handle(process));
		}
		array_push(&stack->user, frame);
		if (!mapping && (by_tables || !changed)) {
			stack->outcome = UNWIND_UNKNOWN_CODE;
			return;
		}
	}
}
