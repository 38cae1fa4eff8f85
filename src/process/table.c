#include "process/table.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/maps.h"
#include "process/status.h"

/* Exits are not reported for CPUs that had no event yet, so now and then everyone is checked. */
enum {
	TRIMS_PER_FULL_CHECK = 64
};

struct by_pid {
	pid_t pid;
	struct process *latest;
};

struct process_table {
	struct process_hooks hooks;
	struct table by_pid;
	struct code_files files;
	uint64_t last_id;
	uint64_t recorded_since; /* the end of the last loss */
	unsigned trims;
	bool selective;
	bool select_children;
};

struct process_table *process_table_create(const struct process_hooks *hooks)
{
	struct process_table *table = xcalloc(1, sizeof(*table));

	table->hooks = *hooks;
	table->by_pid = TABLE_OF(struct by_pid, pid);
	code_files_init(&table->files);
	return table;
}

/* Drops it, and those that had its pid before. */
static void drop_from(struct process_table *table, struct process **link)
{
	while (*link) {
		struct process *process = *link;

		*link = process->earlier;
		table->hooks.dropped(table->hooks.context, process);
		if (process->handle)
			process->handle->retired_ns = clock_wall();
		process_handle_unref(process->handle);
		binary_unref(process->jitdump);
		address_space_deinit(&process->space);
		free(process);
	}
}

static struct by_pid *entry_at(const struct process_table *table, size_t index)
{
	return table_at(&table->by_pid, index);
}

void process_table_destroy(struct process_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->by_pid.len; i++)
		drop_from(table, &entry_at(table, i)->latest);
	table_deinit(&table->by_pid);
	code_files_deinit(&table->files);
	free(table);
}

static struct process *latest_of(const struct process_table *table, pid_t pid)
{
	const struct by_pid *entry = table_find(&table->by_pid, &pid);

	return entry ? entry->latest : NULL;
}

static void end_process(struct process_table *table, struct process *process, uint64_t time)
{
	if (!process || process->ended)
		return;
	process->ended = MAX(time, 1);
	table->hooks.ended(table->hooks.context, process);
}

static struct process *begin_process(struct process_table *table, pid_t pid, uint64_t since)
{
	struct process *process = xmalloc(sizeof(*process));
	struct by_pid *entry = table_insert(&table->by_pid, &pid, NULL);

	end_process(table, entry->latest, since);
	*process = (struct process){
		.id = ++table->last_id,
		.pid = pid,
		.live_tid = pid,
		.since = since,
		.known_at = clock_monotonic(),
		.earlier = entry->latest,
	};
	entry->latest = process;
	return process;
}

/* The process that has the pid now, begun if it is new to us or was ended by a loss. */
static struct process *current_of(struct process_table *table, pid_t pid)
{
	struct process *process = latest_of(table, pid);

	if (process && !process->ended)
		return process;
	process = begin_process(table, pid, process ? process->ended : 0);
	process->follows_loss = process->earlier;
	return process;
}

/* A forked child still maps its parent's, which goes on to list code that the child never has. */
static bool is_own_jitdump(const char *name, pid_t tid)
{
	struct task_status status;

	return task_status_read(tid, &status) &&
	       strtol(name + strlen("jit-"), NULL, 10) == status.inner_pid;
}

static bool take_jitdump(struct process *process, const struct code_range *range,
			 const struct mapper *mapper)
{
	const char *name = text_basename(range->path);
	int fd;

	if (fnmatch("jit-*.dump", name, 0) != 0)
		return false;
	/* A record tells of the process's own doing. /proc also shows what it has inherited. */
	if (process->jitdump || (!mapper->age_ns && !is_own_jitdump(name, mapper->tid)))
		return true;
	fd = locate_mapped_file(range, range->path, mapper);
	if (fd >= 0) {
		process->jitdump = binary_from_fd(fd, range->path, NULL);
		if (process->handle)
			process->handle->jitdump = binary_ref(process->jitdump);
	}
	return true;
}

static struct mapping make_mapping(struct process_table *table, struct process *process,
				   const struct code_range *range, const struct mapper *mapper)
{
	struct mapping mapping = { .start = range->start, .end = range->end };

	mapping.file = code_files_get(&table->files, range, mapper);
	if (mapping.file && range->inode)
		mapping.offset = range->offset;
	/* A stack is executable in programs that merely lack a note saying otherwise. */
	process->has_anonymous_code |= !mapping.file && strcmp(range->path, "[stack]") != 0;
	return mapping;
}

static void apply_mapping(struct process_table *table, struct process *process,
			  const struct process_change *change)
{
	uint64_t now = clock_monotonic();
	struct mapper mapper = { change->tid, process->parent_pid,
				 now > change->time ? now - change->time : 1 };
	struct mapping mapping;
	enum map_effect effect;
	bool changed;

	process->live_tid = change->tid;
	if (take_jitdump(process, &change->range, &mapper))
		return;
	mapping = make_mapping(table, process, &change->range, &mapper);
	mapping.since = change->time;
	effect = address_space_map(&process->space, &mapping);
	if (effect == MAP_EFFECT_ADDED && process->parent &&
	    process_find_mapping(process->parent, mapping.start, process->since, process->since,
				 &changed))
		effect = MAP_EFFECT_REPLACED;
	if (effect != MAP_EFFECT_NONE)
		table->hooks.mapped(table->hooks.context, process, effect);
}

static void apply_fork(struct process_table *table, const struct process_change *change)
{
	struct process *parent, *child;

	if (table->selective && !(table->select_children && latest_of(table, change->parent))) {
		end_process(table, latest_of(table, change->pid), change->time);
		return;
	}
	parent = change->parent ? current_of(table, change->parent) : NULL;
	child = begin_process(table, change->pid, change->time);
	child->parent = parent;
	child->parent_pid = change->parent;
	child->has_anonymous_code = parent && parent->has_anonymous_code;
}

void process_table_apply(struct process_table *table, const struct process_change *change)
{
	struct process *latest = latest_of(table, change->pid), *process;

	if (!change->pid || change->time < table->recorded_since)
		return;
	if (change->kind == PROCESS_FORKED) {
		apply_fork(table, change);
	} else if (change->kind == PROCESS_LEADER_EXITED) {
		if (latest)
			latest->leader_exited = true;
	} else if (table->selective && !latest) {
		return;
	} else if (change->kind == PROCESS_EXECED) {
		process = begin_process(table, change->pid, change->time);
		process->complete = true;
		process->parent_pid = latest ? latest->parent_pid : 0;
	} else {
		apply_mapping(table, current_of(table, change->pid), change);
	}
}

void process_table_note_loss(struct process_table *table, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < table->by_pid.len; i++)
		end_process(table, entry_at(table, i)->latest, from);
	table->recorded_since = to;
	/* There may be children now that we have not heard of. */
	table->selective &= !table->select_children;
}

/* Since when a mapping that /proc shows, and that no record told of, is sure to have been there. */
static uint64_t mapped_since(const struct process_table *table, const struct process *process,
			     const struct mapping *mapping)
{
	/* What was there before records were lost, and still is, was there throughout. */
	for (const struct process *later = process; later->follows_loss && later->earlier;
	     later = later->earlier) {
		const struct process *before = later->earlier;
		bool changed;
		const struct mapping *old = process_find_mapping(
			before, mapping->start, before->ended, before->ended, &changed);

		if (old && mapping_same_code(old, mapping))
			return old->since;
		if (old || before->complete)
			break;
	}
	return MAX(process->since, table->recorded_since);
}

/* A child can exit while it is read, and its parent may hold the file that is now out of reach. */
static bool parent_knows_better(const struct process *process, const struct mapping *mapping)
{
	const struct mapping *inherited;
	bool changed;

	if (!process->parent || !mapping->file || !binary_is_missing(mapping->file->binary))
		return false;
	inherited = process_find_mapping(process->parent, mapping->start, process->since,
					 process->since, &changed);
	return inherited && inherited->file &&
	       inherited->start - inherited->offset == mapping->start - mapping->offset &&
	       !strcmp(binary_path(inherited->file->binary), binary_path(mapping->file->binary));
}

static bool read_from_proc(struct process_table *table, struct process *process)
{
	AUTO(code_ranges_deinit) struct code_ranges found = { 0 };
	struct mapper mapper = { 0 };

	if (process->ended || !code_ranges_read(&found, process->pid, process->live_tid))
		return false;
	/* What was read may be newer than the samples. Records of that go in first, and win. */
	table->hooks.catch_up(table->hooks.context);
	if (process->ended)
		return false;
	mapper.tid = process->live_tid = found.tid;
	array_for_each(range, &found.ranges) {
		struct mapping mapping;

		if (take_jitdump(process, range, &mapper))
			continue;
		mapping = make_mapping(table, process, range, &mapper);
		mapping.since = mapped_since(table, process, &mapping);
		if (!parent_knows_better(process, &mapping))
			address_space_fill(&process->space, &mapping);
	}
	process->complete = true;
	process->read_at = clock_monotonic();
	return true;
}

static struct process *oldest_unknown(struct process *process)
{
	while (!process->complete && process->parent)
		process = process->parent;
	return process->complete ? NULL : process;
}

/* An ancestor that was read only after the fork may have unmapped some of what it passed on. */
static bool is_fully_known(const struct process *process)
{
	while (!process->complete && process->parent && process->parent->read_at <= process->since)
		process = process->parent;
	return process->complete;
}

/* An ancestor's mappings serve all its children, and outlast a short-lived one's. */
static void complete_process(struct process_table *table, struct process *process)
{
	struct process *oldest = oldest_unknown(process);

	if (oldest && oldest != process && read_from_proc(table, oldest))
		process->has_anonymous_code |= oldest->has_anonymous_code;
	if (!is_fully_known(process))
		read_from_proc(table, process);
	process->looked_up = true;
}

void process_table_select(struct process_table *table, pid_t pid, bool children)
{
	table->selective = true;
	table->select_children = children;
	current_of(table, pid);
}

void process_table_read_selected(struct process_table *table,
				 void (*visit)(void *context, struct process *process),
				 void *context)
{
	/* Reading catches up, which may add entries. */
	for (size_t i = 0; table->selective && i < table->by_pid.len; i++) {
		struct process *process = entry_at(table, i)->latest;

		if (!process->ended && !process->looked_up)
			complete_process(table, process);
		if (!process->ended)
			visit(context, process);
	}
}

static bool is_later_run(const struct process *process, const struct process_identity *identity)
{
	if (!process->identified)
		return identity->start_time > process->known_at;
	if (identity->start_time != process->start_time)
		return identity->start_time > process->start_time;
	return identity->exec_id > process->exec_id;
}

struct process *process_table_find(struct process_table *table,
				   const struct process_identity *identity, uint64_t time)
{
	struct process *process = latest_of(table, identity->pid);

	if (!process || (process->ended && time > process->ended))
		process = current_of(table, identity->pid);
	while (process && process->since > time)
		process = process->earlier;
	/* The sample itself shows a fork or an exec that no record told of. */
	if (process && is_later_run(process, identity))
		process = process->ended ? NULL : begin_process(table, identity->pid, time);
	if (!process)
		return NULL;
	if (!process->identified) {
		process->identified = true;
		process->start_time = identity->start_time;
		process->exec_id = identity->exec_id;
	}
	if (process->start_time != identity->start_time || process->exec_id != identity->exec_id)
		return NULL;
	if (identity->tid)
		process->live_tid = identity->tid;
	if (!process->looked_up)
		complete_process(table, process);
	return process;
}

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

struct process_handle *process_get_handle(struct process *process)
{
	if (!process->handle) {
		process->handle = process_handle_create(process->pid, process->live_tid);
		process->handle->jitdump = binary_ref(process->jitdump);
		if (process->since && !process->follows_loss)
			process->handle->start_ns =
				clock_wall() - (clock_monotonic() - process->since);
	}
	return process->handle;
}

void process_table_find_dead(struct process_table *table)
{
	bool check_all = ++table->trims % TRIMS_PER_FULL_CHECK == 0;

	for (size_t i = 0; i < table->by_pid.len; i++) {
		struct process *process = entry_at(table, i)->latest;

		if (check_all || process->leader_exited || process->ended)
			process->gone = !task_exists(process->pid);
	}
}

/* Gives a process its own copy of what it inherited, so that its ancestors can be dropped. */
static void detach(struct process *process)
{
	struct address_space whole = { 0 };

	inherit_all(process, &whole);
	array_for_each(mapping, &process->space.past)
		address_space_map(&whole, mapping);
	array_for_each(mapping, &process->space.live)
		address_space_map(&whole, mapping);
	process->complete = is_fully_known(process);
	address_space_deinit(&process->space);
	process->space = whole;
	process->parent = NULL;
}

/* The link to the first process of a pid that no later sample can come from. */
static struct process **first_finished(struct by_pid *entry, uint64_t time)
{
	struct process **link = &entry->latest;

	/* The latest stays even if a loss ended it: it vouches for its successor's mappings. */
	while (*link && !(*link)->gone && (link == &entry->latest || (*link)->ended >= time))
		link = &(*link)->earlier;
	return link;
}

void process_table_trim(struct process_table *table, uint64_t time)
{
	for (size_t i = 0; i < table->by_pid.len; i++) {
		struct by_pid *entry = entry_at(table, i);
		const struct process *finished = *first_finished(entry, time);

		for (struct process *kept = entry->latest; kept != finished; kept = kept->earlier) {
			if (kept->parent)
				detach(kept);
		}
	}
	for (size_t i = table->by_pid.len; i--;) {
		struct by_pid *entry = entry_at(table, i);

		drop_from(table, first_finished(entry, time));
		for (struct process *kept = entry->latest; kept; kept = kept->earlier)
			address_space_prune(&kept->space, time);
		if (!entry->latest)
			table_remove(&table->by_pid, entry);
	}
	code_files_trim(&table->files);
}
