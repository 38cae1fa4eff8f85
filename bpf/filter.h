/* Whether a task is a target. This runs before any other work, for every task on the machine. */
#pragma once

#include "task.h"

#define MAX_HIERARCHIES 32
#define MAX_CGROUP_DEPTH 32
#define CGROUP_VERDICTS 256

/* A cgroup's verdict_key(), and in the lowest bit whether it is in the target. */
__u64 cgroup_verdicts[CGROUP_VERDICTS] = { 0 };

static __always_inline bool selecting(enum selector_kind kind)
{
	return config.selector_kinds & 1 << kind;
}

static __always_inline bool has_selector(const struct selector *key)
{
	return control.selector_marks[SELECTOR_MARK(key->id)] &&
	       bpf_map_lookup_elem(&selectors, key);
}

static __always_inline bool is_selected(enum selector_kind kind, __u64 id)
{
	return has_selector(&(struct selector){ .id = id, .kind = kind });
}

/*
 * The kernel's cgroup helpers know v2 only. A css_set has a link to its cgroup in each hierarchy.
 */
static __always_inline struct cgroup *cgroup_in_hierarchy(struct css_set *set, __u32 hierarchy)
{
	struct list_head *head = (void *)set + bpf_core_field_offset(set->cgrp_links);
	struct list_head *node = head;

	if (!hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);
	for (int i = 0; i < MAX_HIERARCHIES; i++) {
		struct cgrp_cset_link *link = NULL;
		struct cgroup *cgroup;

		node = BPF_CORE_READ(node, next);
		if (node == head)
			break;
		link = (void *)node - bpf_core_field_offset(link->cgrp_link);
		cgroup = BPF_CORE_READ(link, cgrp);
		if ((__u32)BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy)
			return cgroup;
	}
	return NULL;
}

__noinline __u64 cgroup_address(__u64 set, __u32 hierarchy)
{
	return (__u64)cgroup_in_hierarchy((struct css_set *)set, hierarchy);
}

static __noinline __u64 cgroup_id_of(struct task_struct *task, __u32 hierarchy)
{
	struct cgroup *cgroup =
		(void *)cgroup_address((__u64)BPF_CORE_READ(task, cgroups), hierarchy);

	return BPF_CORE_READ(cgroup, kn, id);
}

__noinline int cgroup_is_selected(__u64 set, __u32 hierarchy)
{
	struct cgroup *cgroup = (void *)cgroup_address(set, hierarchy);
	struct selector key = { .hierarchy = hierarchy, .kind = SELECT_CGROUP };

	for (int level = 0; level < MAX_CGROUP_DEPTH && cgroup; level++) {
		key.id = BPF_CORE_READ(cgroup, kn, id);
		if (has_selector(&key))
			return true;
		/* `self` is a cgroup's first member. */
		cgroup = (void *)BPF_CORE_READ(cgroup, self.parent);
	}
	return false;
}

__noinline int css_set_is_selected(__u64 set)
{
	for (__u32 i = 0; i < SELECT_MAX_HIERARCHIES && i < config.hierarchy_count; i++) {
		if (cgroup_is_selected(set, config.hierarchies[i]))
			return true;
	}
	return false;
}

/* Changes with the target's cgroups, so that a restarted container's first "no" is forgotten. */
static __always_inline __u64 verdict_key(__u64 id)
{
	return (id ^ FRESH(control.cgroup_moves) << 40) << 1;
}

/* A v2 cgroup cannot move, and its ID is not reused, so what was found of it once holds. */
static __noinline bool matches_cgroup(struct task_struct *task)
{
	struct css_set *set = FIELD(task, cgroups);
	bool is_v2 = config.hierarchy_count == 1 && !config.hierarchies[0];
	struct kernfs_node *node = is_v2 ? SUBFIELD(set, dfl_cgrp, kn) : NULL;
	__u64 id = is_v2 ? FIELD(node, id) : 0;
	__u64 *verdict = &cgroup_verdicts[id % CGROUP_VERDICTS], known = FRESH(*verdict);
	__u64 key = verdict_key(id);
	bool selected;

	if (id && (known ^ key) <= 1)
		return known & 1;
	/* Another CPU may have moved the task since, so the ID is read again too. */
	set = BPF_CORE_READ(task, cgroups);
	selected = css_set_is_selected((__u64)set);
	/* Until sampling starts, the selectors may not all be there. */
	if (id && control.enabled && BPF_CORE_READ(set, dfl_cgrp, kn, id) == id)
		*verdict = key | selected;
	return selected;
}

static __always_inline bool matches_pid(struct task_struct *task)
{
	if (is_selected(SELECT_PID, task_pid(task)))
		return !config.from_exec ||
		       FIELD(task, self_exec_id) != SUBFIELD(task, group_leader, parent_exec_id);
	return config.follow_children && is_selected(SELECT_DESCENDANT, FIELD(task, tgid));
}

static __noinline bool matches_comm(struct task_struct *task)
{
	struct selector key;

	task_name(FIELD(task, group_leader), &key);
	key.kind = SELECT_COMM;
	return has_selector(&key);
}

static __noinline bool matches_thread(struct task_struct *task)
{
	return (!selecting(SELECT_TID) || is_selected(SELECT_TID, task_tid(task))) &&
	       (!selecting(SELECT_UID) ||
		is_selected(SELECT_UID, SUBFIELD(task, real_cred, euid.val))) &&
	       (!selecting(SELECT_CPU) || is_selected(SELECT_CPU, task_cpu(task)));
}

static __always_inline bool is_target(struct task_struct *task)
{
	if (!config.idle && !FIELD(task, pid))
		return false;
	if (selecting(SELECT_PID) && !matches_pid(task))
		return false;
	if (config.selector_kinds & THREAD_SELECTORS && !matches_thread(task))
		return false;
	if (selecting(SELECT_COMM) && !matches_comm(task))
		return false;
	if (selecting(SELECT_CGROUP) && !matches_cgroup(task))
		return false;
	return !config.ignored_pid || task_pid(task) != config.ignored_pid;
}

/* Raw tracepoints, here and in watch.h, spare a CPU profile the search for BTF ones' IDs. */
SEC("raw_tp/sched_process_fork")
int on_fork(__u64 *args)
{
	struct task_struct *child = (void *)args[1];
	__u32 pid = BPF_CORE_READ(child, tgid), tid = BPF_CORE_READ(child, pid);
	struct selector key = { .id = tid, .kind = SELECT_TID };
	struct descendant descendant;

	if (config.pid_namespace)
		key.id = namespace_tid(child);
	/* A new task that has a target's ID is a stranger. */
	if (selecting(SELECT_TID))
		bpf_map_delete_elem(&selectors, &key);
	if (!selecting(SELECT_PID) || tid != pid)
		return 0;
	key.kind = SELECT_PID;
	bpf_map_delete_elem(&selectors, &key);
	if (!config.follow_children)
		return 0;
	descendant = (struct descendant){ BPF_CORE_READ(child, start_time), key.id };
	key.id = pid;
	key.kind = SELECT_DESCENDANT;
	if (!matches_pid(current_task())) {
		bpf_map_delete_elem(&selectors, &key);
		return 0;
	}
	control.selector_marks[SELECTOR_MARK(key.id)] = true;
	if (bpf_map_update_elem(&selectors, &key, &descendant, BPF_ANY))
		atomic_add(&control.unfollowed, 1);
	return 0;
}

/* Not at exit, because a process still has its memory to tear down after that. */
SEC("raw_tp/sched_process_free")
int on_free(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct selector key = { .id = BPF_CORE_READ(task, tgid), .kind = SELECT_DESCENDANT };
	const struct descendant *known;

	if ((__u32)BPF_CORE_READ(task, pid) != key.id)
		return 0;
	known = bpf_map_lookup_elem(&selectors, &key);
	if (known && known->start_time == (__u32)BPF_CORE_READ(task, start_time))
		bpf_map_delete_elem(&selectors, &key);
	return 0;
}
