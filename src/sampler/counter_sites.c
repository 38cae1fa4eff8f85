#include "sampler/counter_sites.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "sampler/perf.h"

typedef ARRAY(pid_t) id_list;

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void add_numbered_entries(id_list *ids, const char *path)
{
	DIR *folder = opendir(path);
	uint64_t id;

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (units_parse_u64(entry->d_name, &id))
			array_push(ids, (pid_t)id);
	}
	closedir(folder);
}

static pid_t parent_of(pid_t pid)
{
	AUTO_FREE char *stat = file_read("/proc/%d/stat", pid);
	/* "PID (NAME) STATE PARENT ...", where the name can hold anything. */
	const char *end = stat ? strrchr(stat, ')') : NULL;

	return end && strlen(end) > 4 ? (pid_t)strtol(end + 4, NULL, 10) : 0;
}

static void add_descendants(struct table *processes)
{
	AUTO_ARRAY id_list all = { 0 }, parents = { 0 };
	size_t known;

	add_numbered_entries(&all, "/proc");
	array_for_each(pid, &all)
		array_push(&parents, parent_of(*pid));
	do {
		known = processes->len;
		for (size_t i = 0; i < all.len; i++) {
			if (table_find(processes, &parents.items[i]) && all.items[i] != getpid())
				table_insert(processes, &all.items[i], NULL);
		}
	} while (processes->len > known);
}

/* The target's threads at this moment, sorted. */
static id_list list_tasks(const struct target *target)
{
	AUTO(table_deinit) struct table processes = TABLE_OF_KEYS(pid_t);
	id_list threads = { 0 }, chosen = { 0 };

	array_for_each(pid, &target->pids)
		table_insert(&processes, pid, NULL);
	if (target->follow_children && !target->from_exec)
		add_descendants(&processes);
	for (size_t i = 0; i < processes.len; i++) {
		AUTO_FREE char *path =
			xasprintf("/proc/%d/task", *(pid_t *)table_at(&processes, i));

		add_numbered_entries(&threads, path);
	}
	array_sort(&threads, compare_ids);
	if (!target->tids.len)
		return threads;
	array_for_each(tid, &target->tids) {
		if (!target->pids.len || (threads.len && bsearch(tid, threads.items, threads.len,
								 sizeof(*tid), compare_ids)))
			array_push(&chosen, *tid);
	}
	array_deinit(&threads);
	array_sort(&chosen, compare_ids);
	return chosen;
}

size_t counter_sites_new_tasks(const struct counter_sites *sites, const struct target *target)
{
	AUTO_ARRAY id_list now = { 0 };
	size_t count = 0;

	if (!sites->tasks.len || target->from_exec)
		return 0;
	now = list_tasks(target);
	array_for_each(tid, &now)
		count += !bsearch(tid, sites->tasks.items, sites->tasks.len, sizeof(*tid),
				  compare_ids);
	return count;
}

int counter_sites_check(const struct target *target, struct error *err)
{
	if (target->uids.len || target->comms.len)
		return error_set(err,
				 "counters cannot follow %s; give -p \"$(pgrep %s)\" for the "
				 "processes of this moment, or a cgroup",
				 target->uids.len ? "a user" : "a process name",
				 target->uids.len ? "-u USER" : "-x NAME");
	if (target->cgroups.len && (target->pids.len || target->tids.len))
		return error_set(err, "counters follow a cgroup or processes, not both at once");
	return 0;
}

/* Whether counting `cgroup` as well as the others would count its tasks twice. */
static bool is_covered(const struct target *target, const struct cgroup_ref *cgroup)
{
	array_for_each(other, &target->cgroups) {
		size_t length = strlen(other->path);

		if (other->hierarchy != cgroup->hierarchy)
			continue;
		if (other->id == cgroup->id ? other < cgroup
					    : text_starts_with(cgroup->path, other->path) &&
						      cgroup->path[length] == '/')
			return true;
	}
	return false;
}

static int try_dummy(struct counter_site site, bool threads_only)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = true,
					      .exclude_kernel = true,
					      .inherit = threads_only,
					      .inherit_thread = threads_only };
	AUTO_CLOSE int fd = perf_open(&attr, site.pid, site.cpu, site.flags);

	return fd < 0 ? errno : 0;
}

static void add_on_each(struct counter_sites *sites, pid_t pid, const struct cpus *cpus,
			unsigned long flags)
{
	for (unsigned cpu = 0, limit = cpus_limit(cpus); cpu < limit; cpu++) {
		if (cpus_has(cpus, cpu))
			array_push(&sites->list, (struct counter_site){ pid, (int)cpu, flags });
	}
}

static int add_cgroup(struct counter_sites *sites, const char *path, const struct cpus *cpus,
		      struct error *err)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), code;

	if (fd < 0)
		return error_errno(err, errno, "cannot open the cgroup %s", path);
	array_push(&sites->cgroup_fds, fd);
	add_on_each(sites, fd, cpus, PERF_FLAG_PID_CGROUP);
	code = try_dummy(sites->list.items[sites->list.len - 1], false);
	if (code == EINVAL)
		return error_set(err,
				 "this kernel cannot count by cgroup (CONFIG_CGROUP_PERF is off)");
	if (code == ENOENT || code == EBADF)
		return error_set(err,
				 "the hierarchy of %s lacks the perf_event controller; give the "
				 "cgroup's path in the one that has it",
				 path);
	return 0;
}

static int add_tasks(struct counter_sites *sites, const struct target *target,
		     const struct cpus *cpus, struct error *err)
{
	AUTO_ARRAY id_list tasks = list_tasks(target);

	if (!tasks.len)
		return error_set(err, "%s",
				 target->tids.len
					 ? "no thread given to -t is in a process given to -p"
					 : "the target has exited");
	if (!target->tids.len)
		sites->inheritance =
			target->follow_children ? COUNTER_INHERIT_ALL : COUNTER_INHERIT_THREADS;
	if (sites->inheritance == COUNTER_INHERIT_THREADS &&
	    try_dummy((struct counter_site){ 0, -1, 0 }, true) == EINVAL)
		return error_set(err,
				 "before Linux 5.13, counters that follow a process's new threads "
				 "follow its new children too; add --follow-children, or use -t");
	array_for_each(tid, &tasks) {
		array_push(&sites->tasks, *tid);
		if (cpus_count(&target->cpus))
			add_on_each(sites, *tid, cpus, 0);
		else
			array_push(&sites->list, (struct counter_site){ *tid, -1, 0 });
	}
	return 0;
}

int counter_sites_init(struct counter_sites *sites, const struct target *target, struct error *err)
{
	struct cpus cpus;

	*sites = (struct counter_sites){ 0 };
	if (counter_sites_check(target, err) < 0 || cpus_online(&cpus, err) < 0)
		return -1;
	for (size_t i = 0; cpus_count(&target->cpus) && i < ARRAY_SIZE(cpus.words); i++)
		cpus.words[i] &= target->cpus.words[i];
	if (!cpus_count(&cpus))
		return error_set(err, "every CPU given to -C is offline");
	if (target->pids.len || target->tids.len)
		return add_tasks(sites, target, &cpus, err);
	if (!target->cgroups.len)
		add_on_each(sites, -1, &cpus, 0);
	array_for_each(cgroup, &target->cgroups) {
		if (!is_covered(target, cgroup) && add_cgroup(sites, cgroup->path, &cpus, err) < 0)
			return -1;
	}
	return 0;
}

void counter_sites_deinit(struct counter_sites *sites)
{
	array_for_each(fd, &sites->cgroup_fds)
		close(*fd);
	array_deinit(&sites->cgroup_fds);
	array_deinit(&sites->list);
	array_deinit(&sites->tasks);
}
