#include "session/collect/tracker.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "process/status.h"

/* How long a process that has put new code at an old address is expected to do so again. */
#define REUSE_SUSPICION_NS NS_PER_S
#define REST_NS (3 * NS_PER_MS)
/* For when the target is some processes that have settled, and the records are all of others. */
#define LONG_REST_NS (20 * NS_PER_MS)
#define SETTLED_NS NS_PER_S
/*
 * On a machine that starts processes all the time, waking for their records is most of a slow
 * profiler's cost. After a burst of this length, it wakes only once in each sampling period. A
 * process that lives less long is seldom sampled, and one that is wakes the collector itself.
 */
#define BURST_NS NS_PER_S
#define LONGEST_REST_NS (60 * NS_PER_MS)
/*
 * Waking early serves only to find a runtime before its first sample. While the same native
 * programs are started over and over, the burst and the rests are this many times as long.
 */
#define ROUTINE_SLACK 4
#define ROUTINE_NS (2 * NS_PER_S)

enum {
	MAX_UNMET = 1024
};

static void on_catch_up(void *context)
{
	tracker_catch_up(context);
}

static void on_mapped(void *context, struct process *process, const struct mapping *mapping,
		      enum map_effect effect)
{
	struct tracker *tracker = context;
	struct publisher *publisher = tracker->publisher;

	tracker->last_mapped = clock_monotonic();
	/* It may have been sampled before it generated code, and may exit before a drain. */
	if (process->was_sampled && process->has_anonymous_code)
		process_get_handle(process);
	/* The kernel finds new anonymous code by itself. */
	if (mapping->file || effect == MAP_EFFECT_REPLACED)
		publisher_withdraw(publisher, process->pid);
	if (runtime_finder_mapped(tracker->runtimes, process, mapping) ||
	    effect == MAP_EFFECT_REPLACED)
		tracker->last_news = tracker->last_mapped;
	if (effect == MAP_EFFECT_REPLACED)
		publisher_require_times(publisher, process->pid,
					clock_monotonic() + REUSE_SUSPICION_NS);
}

static void on_ended(void *context, struct process *process)
{
	struct publisher *publisher = ((struct tracker *)context)->publisher;

	publisher_withdraw(publisher, process->pid);
	publisher_new_generation(publisher, process->pid);
	runtime_finder_forget(((struct tracker *)context)->runtimes, process);
}

#define ROOT_CHECK_NS (100 * NS_PER_MS)

struct known_owner {
	uint64_t process; /* its ID */
	struct process_owner owner;
	uint64_t checked_at;
};

static void on_dropped(void *context, struct process *process)
{
	struct table *owners = &((struct tracker *)context)->owners;
	struct known_owner *known = table_find(owners, &process->id);

	if (known)
		table_remove(owners, known);
	runtime_finder_forget(((struct tracker *)context)->runtimes, process);
	if (!process->ended)
		publisher_withdraw(((struct tracker *)context)->publisher, process->pid);
}

static void select_targets(struct tracker *tracker, const pid_list *pids,
			   const struct target *target)
{
	struct task_status status;

	array_for_each(pid, pids)
		process_table_select(tracker->processes, *pid, target->follow_children);
	array_for_each(tid, &target->tids) {
		if (task_status_read(*tid, &status))
			process_table_select(tracker->processes, status.pid,
					     target->follow_children);
	}
}

void tracker_init(struct tracker *tracker, struct sampler *sampler, const struct target *target,
		  struct cgroup_names *cgroups, struct workers *readers)
{
	const struct process_hooks hooks = { tracker, on_catch_up, on_mapped, on_ended,
					     on_dropped };

	*tracker = (struct tracker){ sampler_plan(sampler),	sampler_publisher(sampler),
				     sampler_sideband(sampler), process_table_create(&hooks),
				     .cgroups = cgroups,	.next_batch = raw_batch_create() };
	tracker->reads_owners = target->reads_owners;
	tracker->owners = TABLE_OF(struct known_owner, process);
	process_table_use_workers(tracker->processes, readers);
	select_targets(tracker, sampler_pids(sampler), target);
}

void tracker_deinit(struct tracker *tracker)
{
	unloaded_check_deinit(&tracker->unloaded);
	process_table_destroy(tracker->processes);
	raw_batch_destroy(tracker->next_batch);
	array_deinit(&tracker->unmet);
	table_deinit(&tracker->owners);
}

struct raw_batch *tracker_take_batch(struct tracker *tracker)
{
	struct raw_batch *batch = tracker->next_batch;

	tracker->next_batch = raw_batch_create();
	return batch;
}

static void on_process_change(void *context, const struct process_change *change)
{
	const struct tracker *tracker = context;

	if (tracker->plan->config.user_stack != USER_STACK_NONE)
		process_table_apply(tracker->processes, change);
}

static void on_kernel_code(void *context, const struct kernel_code_change *change)
{
	struct kernel_symbol_event event = { change->time, change->address, change->size,
					     change->removed, "" };

	snprintf(event.name, sizeof(event.name), "%s", change->name);
	raw_batch_add_kernel_symbol(((struct tracker *)context)->next_batch, &event);
}

static void on_loss(void *context, uint64_t from, uint64_t to)
{
	process_table_note_loss(((struct tracker *)context)->processes, from, to);
}

void tracker_catch_up(struct tracker *tracker)
{
	CPU_WORK_SCOPE(WORK_UPKEEP);
	const struct sideband_sink sink = { tracker, on_process_change, on_kernel_code, on_loss };

	tracker->known_until = sideband_read(tracker->sideband, &sink);
}

uint64_t tracker_rest_until(struct tracker *tracker)
{
	const struct sampler_config *config = &tracker->plan->config;
	bool is_settled = config->selector_kinds & (1 << SELECT_PID | 1 << SELECT_TID) &&
			  !config->follow_children &&
			  tracker->known_until > tracker->last_mapped + SETTLED_NS;
	uint64_t frequency = tracker->plan->frequency, now = tracker->known_until;
	bool is_routine =
		!config->from_exec &&
		now > MAX(tracker->last_news, sideband_crowded_at(tracker->sideband)) + ROUTINE_NS;
	uint64_t slack = is_routine ? ROUTINE_SLACK : 1, burst = slack * BURST_NS;
	uint64_t pace = frequency ? slack * MIN(NS_PER_S / frequency, LONGEST_REST_NS) : 0;
	uint64_t rest = is_settled ? LONG_REST_NS : REST_NS;

	tracker->paced_until = MIN(MAX(tracker->paced_until, now), now + burst) + pace;
	return now + (tracker->paced_until > now + burst ? MAX(rest, pace) : rest);
}

static void find_runtimes(void *finder, struct process *process)
{
	if (!process_is_pending(process))
		runtime_finder_sampled(finder, process, false);
}

void tracker_meet_targets(struct tracker *tracker)
{
	if (!tracker->runtimes || tracker->plan->config.from_exec)
		return;
	tracker_catch_up(tracker);
	process_table_read_selected(tracker->processes, find_runtimes, tracker->runtimes);
}

struct process *tracker_find(struct tracker *tracker, const struct count_key *key, pid_t tid,
			     uint64_t time)
{
	const struct process_identity identity = { (pid_t)key->pid, tid, key->start_time,
						   key->exec_id };

	if (!key->pid || tracker->plan->config.user_stack == USER_STACK_NONE)
		return NULL;
	if (time > tracker->known_until)
		tracker_catch_up(tracker);
	return process_table_find(tracker->processes, &identity, time);
}

static void read_owner(struct tracker *tracker, const struct process *process, pid_t tid)
{
	struct process_owner owner;

	if (table_find(&tracker->owners, &process->id))
		return;
	owner = process_owner_read(tid);
	/* If it has called exec meanwhile, what was read is another program's, perhaps root's. */
	tracker_catch_up(tracker);
	if (process->ended)
		owner = (struct process_owner){ .user = PROCESS_USER_UNKNOWN };
	((struct known_owner *)table_insert(&tracker->owners, &process->id, NULL))->owner = owner;
}

static struct process_owner owner_of(const struct tracker *tracker, const struct process *process)
{
	struct known_owner *known = process ? table_find(&tracker->owners, &process->id) : NULL;
	struct task_status status;

	if (!known)
		return (struct process_owner){ .user = PROCESS_USER_UNKNOWN };
	/* A server often starts as root, and gives that up before it runs anybody's code. */
	if (!known->owner.user && clock_monotonic() - known->checked_at > ROOT_CHECK_NS) {
		known->checked_at = clock_monotonic();
		if (task_status_read(process->live_tid, &status))
			known->owner.user = status.uid;
	}
	return known->owner;
}

struct process *tracker_meet(struct tracker *tracker, const struct process_record *record)
{
	const struct count_key *key = &record->key;
	struct process *process = tracker_find(tracker, key, (pid_t)record->tid, record->time);

	if (tracker->cgroups)
		cgroup_names_lookup(tracker->cgroups, key->cgroup_v2, key->cgroup_v1,
				    (pid_t)key->pid);
	if (process && !process_is_pending(process))
		runtime_finder_sampled(tracker->runtimes, process, record->type == RECORD_PROCESS);
	if (process && tracker->reads_owners)
		read_owner(tracker, process, process->live_tid);
	if (process)
		process->was_sampled = true;
	if (process && process->has_anonymous_code)
		process_get_handle(process);
	/* A process is announced only once. */
	if (process && process_is_pending(process) && record->type == RECORD_PROCESS &&
	    tracker->unmet.len < MAX_UNMET)
		array_push(&tracker->unmet, *record);
	return process;
}

void tracker_settle(struct tracker *tracker)
{
	AUTO_FREE struct process_record *unmet = TAKE_PTR(tracker->unmet.items);
	size_t count = tracker->unmet.len;

	array_deinit(&tracker->unmet);
	process_table_settle(tracker->processes);
	for (size_t i = 0; i < count; i++)
		tracker_meet(tracker, &unmet[i]);
}

/*
 * As process_find_mapping(). Tables that were published before the mapping came did not cover it.
 */
static const struct mapping *find_mapping(const struct process *process, uint64_t address,
					  struct time_span when, uint64_t tables_time,
					  bool *changed)
{
	const struct mapping *mapping =
		process_find_mapping(process, address, when.first, when.last, changed);
	const struct mapping *published;

	if (!mapping || !tables_time || tables_time >= when.first)
		return mapping;
	published = process_find_mapping(process, address, tables_time, when.last, changed);
	if (published)
		return published;
	/* Where nothing was published, the kernel itself saw that the code is anonymous. */
	*changed = mapping->file ||
		   process_find_mapping(process, address, tables_time, tables_time, changed);
	return *changed ? NULL : mapping;
}

static void place_frame(struct process *process, const struct mapping *mapping,
			struct raw_stack *stack, struct raw_frame *frame)
{
	if (mapping->file) {
		frame->binary = binary_ref(mapping->file->binary);
		frame->offset += mapping->offset - mapping->start;
		return;
	}
	frame->anonymous = true;
	if (!stack->process)
		stack->process = process_handle_ref(process_get_handle(process));
}

void tracker_resolve(const struct tracker *tracker, struct process *process,
		     struct walked_stack walked, struct raw_stack *stack)
{
	const struct sampler_plan *plan = tracker->plan;
	const struct mapping *mapping = NULL;

	stack->owner = owner_of(tracker, process);
	stack->has_owner = tracker->reads_owners && process && walked.count;
	array_reserve(&stack->user, walked.count);
	for (size_t i = 0; i < walked.count && !stack->cut; i++) {
		struct raw_frame frame = { .offset = walked.words[i] };
		bool changed = false;

		if (stack->user.len == plan->config.max_depth) {
			stack->cut = CUT_AT_MAX_DEPTH;
			return;
		}
		/* A chain of frame pointers can hold any word at all. */
		if (!plan_uses_frame_pointers(plan))
			frame.runtime = tagged_runtime(frame.offset);
		if (frame.runtime) {
			if ((frame.offset & TAGGED_HAS_SECOND) && i + 1 < walked.count)
				frame.second = walked.words[++i];
			frame.offset &= TAGGED_VALUE_MASK;
			array_push(&stack->user, frame);
			continue;
		}
		if (process &&
		    (!mapping || frame.offset - mapping->start >= mapping->end - mapping->start))
			mapping = find_mapping(process, frame.offset, stack->when,
					       walked.tables_time, &changed);
		if (!mapping && !changed && i > 0) {
			stack->cut = walked.tables_time ? CUT_AT_UNKNOWN_CODE : CUT_AT_DATA;
			return;
		}
		/*
		 * Tables cannot be trusted above uncertain code. Frame pointers do not depend on
		 * it.
		 */
		if (mapping)
			place_frame(process, mapping, stack, &frame);
		else if (walked.tables_time || !changed)
			stack->cut = CUT_AT_UNKNOWN_CODE;
		array_push(&stack->user, frame);
	}
}
