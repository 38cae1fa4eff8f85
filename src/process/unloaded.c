#include "process/unloaded.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "process/maps.h"

#define CHECK_EVERY_NS (2 * NS_PER_S)

enum {
	/*
	 * One mapping that is still there settles it, so a few of each file's will do for a round.
	 */
	MAPPINGS_PER_FILE = 16
};

struct doubted_mapping {
	struct mapping_key {
		uint64_t process_id, start, end, binary_id;
	} key;
	pid_t pid, tid;
	bool is_gone;
};

struct doubted_file {
	uint64_t binary_id;
	unsigned room; /* for more of its mappings */
	bool is_mapped;
};

struct unloaded_job {
	struct job job;
	struct code_files *code_files; /* not for the worker */
	struct table mappings, files;
	uint64_t began, ended;
};

static bool is_still_mapped(const struct doubted_mapping *mapping)
{
	AUTO(code_ranges_deinit) struct code_ranges now = { 0 };
	struct stat link;
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		 mapping->key.start, mapping->key.end);
	/* That quick test fails for a mapping that was split or moved, too. */
	if (lstat(path, &link) == 0 || !code_ranges_read(&now, mapping->pid, mapping->tid))
		return true;
	array_for_each(range, &now.ranges) {
		if (range->start < mapping->key.end && mapping->key.start < range->end)
			return true;
	}
	return false;
}

static void run(struct job *job)
{
	struct unloaded_job *check = (struct unloaded_job *)job;

	for (size_t i = 0; i < check->mappings.len; i++) {
		struct doubted_mapping *mapping = table_at(&check->mappings, i);
		struct doubted_file *file = table_find(&check->files, &mapping->key.binary_id);

		file->is_mapped = file->is_mapped || is_still_mapped(mapping);
		mapping->is_gone = !file->is_mapped;
	}
	check->ended = clock_monotonic();
}

static void destroy(struct job *job)
{
	table_deinit(&((struct unloaded_job *)job)->mappings);
	table_deinit(&((struct unloaded_job *)job)->files);
	free(job);
}

static struct mapping_key key_of(const struct process *process, const struct mapping *mapping)
{
	return (struct mapping_key){ process->id, mapping->start, mapping->end,
				     binary_id(mapping->file->binary) };
}

static void add_doubts(void *context, struct process *process)
{
	struct unloaded_job *check = context;

	array_for_each(mapping, &process->space.live) {
		struct doubted_mapping doubted = { .pid = process->pid, .tid = process->live_tid };
		struct doubted_file *file;
		bool is_new;

		if (!mapping->file || process->ended)
			continue;
		doubted.key = key_of(process, mapping);
		file = table_insert(&check->files, &doubted.key.binary_id, &is_new);
		if (is_new && !code_files_may_linger(check->code_files, mapping->file))
			file->room = MAPPINGS_PER_FILE;
		if (!file->room)
			continue;
		file->room--;
		*(struct doubted_mapping *)table_insert(&check->mappings, &doubted.key, NULL) =
			doubted;
	}
}

static void let_go(void *context, struct process *process)
{
	const struct unloaded_job *check = context;

	array_for_each(mapping, &process->space.live) {
		const struct doubted_mapping *doubted;
		struct mapping_key key;

		/* It may have been loaded again, in the same place, since the worker looked. */
		if (!mapping->file || mapping->file->used_at >= check->began || process->pins)
			continue;
		key = key_of(process, mapping);
		doubted = table_find(&check->mappings, &key);
		if (doubted && doubted->is_gone)
			mapping_set_file(mapping, code_files_add_missing(
							  check->code_files,
							  binary_path(mapping->file->binary)));
	}
}

static bool found_any(const struct unloaded_job *check)
{
	for (size_t i = 0; i < check->mappings.len; i++) {
		if (((const struct doubted_mapping *)table_at(&check->mappings, i))->is_gone)
			return true;
	}
	return false;
}

void unloaded_check_step(struct unloaded_check *check, struct process_table *table, uint64_t time)
{
	struct code_files *files = process_table_files(table);
	struct unloaded_job *job = check->job;

	if (job && job_is_done(&job->job) && job->ended < time) {
		if (found_any(job)) {
			process_table_visit(table, let_go, job);
			code_files_trim(files);
		}
		unloaded_check_deinit(check);
	}
	if (check->job || !files->workers || time < check->next_at)
		return;
	check->next_at = time + CHECK_EVERY_NS;
	job = xmalloc(sizeof(*job));
	*job = (struct unloaded_job){ .job = { .run = run, .destroy = destroy },
				      .code_files = files,
				      .mappings = TABLE_OF(struct doubted_mapping, key),
				      .files = TABLE_OF(struct doubted_file, binary_id),
				      .began = clock_monotonic() };
	process_table_visit(table, add_doubts, job);
	if (!job->mappings.len) {
		destroy(&job->job);
		return;
	}
	check->job = job;
	workers_submit(files->workers, &job->job);
}

void unloaded_check_deinit(struct unloaded_check *check)
{
	if (check->job)
		job_release(&TAKE_PTR(check->job)->job);
}
