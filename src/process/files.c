#include "process/files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/memory_bound.h"
#include "base/text.h"
#include "process/maps.h"

/* How long an unused file is kept, so that a program which keeps being run is read once. */
#define LINGER_NS (15 * NS_PER_S)
/* The same for a file that holds disk space, or keeps a mount busy. */
#define SHORT_LINGER_NS (2 * NS_PER_S)
#define RETRY_NS (2 * NS_PER_S)

enum {
	FDS_PER_ROOT = 2,
	MAX_HELD_FDS = 4096,
	FILE_MEMORY = 768, /* with its binary, and its entries in the tables */
	/* Each holds two copies of a path. Past this, a file that blocks counts as unanswered. */
	MAX_STAND_INS = 1024,
	MAX_VAIN_SEARCHES = 16, /* for an image inside one file */
};

struct by_identity {
	struct file_identity key;
	struct code_file *file;
};

/* btrfs snapshots and overlay layers can share a device and an inode number, hence the rest. */
struct record_key {
	uint64_t device, inode, generation, path_hash;
	uint64_t is_from_proc;
	uint64_t offset; /* only for an image inside another file */
};

struct by_record {
	struct record_key key;
	struct code_file *file;
};

struct known_root {
	struct root_identity key;
	struct root *root; /* NULL for our own */
};

static void forget_roots(struct code_files *files)
{
	struct root_identity ours;

	for (size_t i = 0; i < files->roots.len; i++)
		root_unref(((struct known_root *)table_at(&files->roots, i))->root);
	table_clear(&files->roots);
	if (image_identify_root(getpid(), &ours)) {
		table_insert(&files->roots, &ours, NULL);
		files->root_device = ours.device;
	}
}

/* Files share a root, since each one takes descriptors. */
static struct root *share_root(struct code_files *files, const struct image_job *job)
{
	struct known_root *known;
	bool created;

	if (!job->root)
		return NULL;
	known = table_insert(&files->roots, &job->root_identity, &created);
	if (created && files->spare_fds > FDS_PER_ROOT * (long)files->roots.len)
		known->root = root_ref(job->root);
	return known->root;
}

void code_files_init(struct code_files *files)
{
	enum {
		FDS_FOR_THE_REST = 48
	};

	*files = (struct code_files){
		.by_identity = TABLE_OF(struct by_identity, key),
		.by_record = TABLE_OF(struct by_record, key),
		.roots = TABLE_OF(struct known_root, key),
		.spare_fds =
			(long)MIN(file_descriptor_limit() / 2, MAX_HELD_FDS) - FDS_FOR_THE_REST,
	};
	forget_roots(files);
}

static struct code_file *add_file(struct code_files *files, struct binary *binary)
{
	struct code_file *file = xcalloc(1, sizeof(*file));

	file->memory = FILE_MEMORY + strlen(binary_path(binary));
	memory_hold(MEMORY_MAPPINGS, file->memory);
	file->binary = binary;
	file->is_elf = true;
	file->used_at = clock_monotonic();
	array_push(&files->all, file);
	return file;
}

struct code_file *code_files_add_missing(struct code_files *files, const char *path)
{
	return add_file(files, binary_missing(path));
}

static void release_file(struct code_files *files, struct code_file *file)
{
	if (file->listed)
		table_remove(&files->by_identity, table_find(&files->by_identity, &file->identity));
	memory_release(MEMORY_MAPPINGS, file->memory);
	files->spare_fds += file->holds_fd;
	job_release(file->job ? &file->job->job : NULL);
	binary_retire(file->binary);
	binary_unref(file->binary);
	free(file);
}

void code_files_deinit(struct code_files *files)
{
	array_for_each(file, &files->all)
		release_file(files, *file);
	forget_roots(files);
	array_deinit(&files->all);
	array_deinit(&files->stand_ins);
	table_deinit(&files->by_identity);
	table_deinit(&files->by_record);
	table_deinit(&files->roots);
}

static struct record_key key_of(const struct code_range *range, const struct mapper *mapper)
{
	return (struct record_key){ range->device, range->inode, range->inode_generation,
				    hash_bytes(range->path, strlen(range->path)),
				    .is_from_proc = !mapper->time };
}

static void remember(struct code_files *files, const struct image_job *job, struct code_file *file)
{
	struct record_key key = key_of(&job->range, &job->mapper);

	/*
	 * /proc gives no generation, but an inode number cannot be reused while we hold its file.
	 */
	if (key.is_from_proc &&
	    (file->identity.device != key.device || file->identity.inode != key.inode))
		return;
	key.offset = file->identity.image_start ? job->range.offset : 0;
	((struct by_record *)table_insert(&files->by_record, &key, NULL))->file = file;
}

/* The file that a finished job has opened, which may have been known already; or NULL. */
static struct code_file *adopt(struct code_files *files, struct image_job *job)
{
	struct by_identity *entry;
	struct code_file *file;

	if (!job->binary)
		return NULL;
	if (job->wish == IMAGE_NOT_CODE)
		return add_file(files, TAKE_PTR(job->binary));
	entry = table_insert(&files->by_identity, &job->identity, NULL);
	if (!entry->file) {
		binary_set_root(job->binary, share_root(files, job));
		file = entry->file = add_file(files, TAKE_PTR(job->binary));
		file->identity = job->identity;
		file->listed = true;
		file->is_elf = job->is_elf;
		file->code = job->code;
		file->holds_fd = files->spare_fds > 0 || !binary_shed_fd(file->binary);
		files->spare_fds -= file->holds_fd;
	}
	file = entry->file;
	file->vain_searches += job->searched_in_vain;
	if (job->range.inode)
		remember(files, job, file);
	else
		files->vdso[job->range.end <= UINT32_MAX] = file;
	return file;
}

static bool is_memfd(const char *path)
{
	return text_starts_with(path, "/memfd:");
}

/* Takes `job`. */
static struct code_file *add_stand_in(struct code_files *files, struct image_job *job)
{
	struct code_file *file = add_file(files, binary_pending(job->range.path));

	if (files->stand_ins.len == MAX_STAND_INS) {
		binary_count_timeout(file->binary);
		binary_fill(file->binary, NULL);
		job_release(&job->job);
		return file;
	}
	file->job = job;
	file->awaits_job = true;
	array_push(&files->stand_ins, file);
	return file;
}

/* Returns whether the stand-in is now settled. One that did not answer waits for another try. */
static bool take_answer(struct code_files *files, struct code_file *stand_in)
{
	struct image_job *job = stand_in->job;
	struct code_file *opened = adopt(files, job);

	stand_in->awaits_job = false;
	if (job->timed_out) {
		binary_count_timeout(stand_in->binary);
		binary_fill(stand_in->binary, NULL);
		stand_in->retry_at = clock_monotonic() + RETRY_NS;
		return false;
	}
	/* Samples that hold the stand-in have offsets from the start of the file. */
	binary_fill(stand_in->binary,
		    opened && !opened->identity.image_start ? opened->binary : NULL);
	stand_in->is_settled = opened || is_memfd(job->range.path);
	stand_in->successor = opened && opened->is_elf ? opened : NULL;
	job_release(&TAKE_PTR(stand_in->job)->job);
	return stand_in->is_settled;
}

bool code_files_settle(struct code_files *files)
{
	bool any = false;

	for (size_t i = files->stand_ins.len; i--;) {
		struct code_file *file = files->stand_ins.items[i];

		if (file->awaits_job && job_is_done(&file->job->job))
			any |= take_answer(files, file);
		if (!file->job)
			files->stand_ins.items[i] = files->stand_ins.items[--files->stand_ins.len];
	}
	return any;
}

/* The file or a stand-in for it; NULL if it cannot be found. */
static struct code_file *open_file(struct code_files *files, const struct code_range *range,
				   const struct mapper *mapper, enum image_wish wish)
{
	struct image_job *job = image_job_create(range, mapper, wish);
	bool is_done = workers_try(files->workers, &job->job);
	struct code_file *file;

	if (is_done && !job->timed_out) {
		file = adopt(files, job);
		job_release(&job->job);
		return file;
	}
	file = add_stand_in(files, job);
	if (is_done && file->job)
		take_answer(files, file);
	return file;
}

static struct code_file *recall(const struct code_files *files, const struct record_key *key)
{
	const struct by_record *seen = table_find(&files->by_record, key);

	return seen ? seen->file : NULL;
}

static struct code_file *get_file(struct code_files *files, const struct code_range *mapped,
				  const struct mapper *mapper)
{
	AUTO_FREE char *path = code_range_file_path(mapped);
	struct code_range range = *mapped;
	struct code_file *known, *file;
	struct record_key key;
	struct stat status;
	bool searches;

	range.path = path;
	key = key_of(&range, mapper);
	known = recall(files, &key);
	searches =
		!is_memfd(path) && range.offset &&
		(!known || (known->vain_searches < MAX_VAIN_SEARCHES &&
			    (range.offset < known->code.start || range.offset >= known->code.end)));
	key.offset = range.offset;
	if (searches)
		known = recall(files, &key);
	if (known && binary_stat_locally(known->binary, &status))
		return known;
	file = open_file(files, &range, mapper, searches ? IMAGE_MAYBE_INSIDE : IMAGE_WHOLE_FILE);
	return file || is_memfd(path) ? file : code_files_add_missing(files, path);
}

static struct code_file *get_vdso(struct code_files *files, const struct code_range *range,
				  const struct mapper *mapper)
{
	bool is_32_bit = range->end <= UINT32_MAX;
	struct code_file *file = is_32_bit ? NULL : files->vdso[0];

	if (!file)
		file = open_file(files, range, mapper, IMAGE_WHOLE_FILE);
	if (!file)
		file = files->vdso[is_32_bit];
	return file ? file : code_files_add_missing(files, range->path);
}

struct code_file *code_files_get(struct code_files *files, const struct code_range *range,
				 const struct mapper *mapper)
{
	struct code_file *file;

	if (code_range_is_anonymous(range))
		return NULL;
	if (range->inode)
		file = get_file(files, range, mapper);
	else if (strcmp(range->path, "[vdso]") == 0)
		file = get_vdso(files, range, mapper);
	else
		file = code_files_add_missing(files, range->path);
	if (!file)
		return NULL;
	file->used_at = clock_monotonic();
	return file->is_elf ? file : NULL;
}

struct binary *code_files_open_data(struct code_files *files, const struct code_range *range,
				    const struct mapper *mapper)
{
	struct code_file *file = open_file(files, range, mapper, IMAGE_NOT_CODE);

	return file ? binary_ref(file->binary) : NULL;
}

bool code_files_may_linger(const struct code_files *files, const struct code_file *file)
{
	struct stat status;

	/* The vDSO has no device. */
	return !file->identity.device ||
	       (file->identity.device == files->root_device && !binary_root(file->binary) &&
		binary_stat_locally(file->binary, &status) && status.st_nlink);
}

static bool is_wanted(const struct code_files *files, const struct code_file *file, uint64_t now)
{
	uint64_t idle_ns = now - file->used_at;

	if (file->users || file->awaits_job || file == files->vdso[0] || file == files->vdso[1])
		return true;
	if (memory_holds_over(MEMORY_MAPPINGS, 50))
		return false;
	return file->listed && (idle_ns < SHORT_LINGER_NS ||
				(idle_ns < LINGER_NS && code_files_may_linger(files, file)));
}

static void retry(struct code_files *files, struct code_file *stand_in)
{
	struct image_job *old = stand_in->job;

	stand_in->job = image_job_create(&old->range, &old->mapper, old->wish);
	stand_in->awaits_job = true;
	workers_submit(files->workers, &stand_in->job->job);
	job_release(&old->job);
}

void code_files_trim(struct code_files *files)
{
	uint64_t now = clock_monotonic();

	array_for_each(file, &files->all)
		(*file)->is_released = !is_wanted(files, *file, now);
	for (size_t i = files->stand_ins.len; i--;) {
		struct code_file *file = files->stand_ins.items[i];

		if (file->is_released)
			files->stand_ins.items[i] = files->stand_ins.items[--files->stand_ins.len];
		else if (files->workers && !file->awaits_job && now >= file->retry_at)
			retry(files, file);
	}
	for (size_t i = files->by_record.len; i--;) {
		struct by_record *record = table_at(&files->by_record, i);

		if (record->file->is_released)
			table_remove(&files->by_record, record);
	}
	for (size_t i = files->all.len; i--;) {
		struct code_file *file = files->all.items[i];

		if (!file->is_released)
			continue;
		files->all.items[i] = files->all.items[--files->all.len];
		release_file(files, file);
	}
	forget_roots(files);
}
