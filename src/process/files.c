#include "process/files.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "process/maps.h"

/* Long enough that a program which keeps being run is read once. */
#define IDLE_NS (15 * NS_PER_S)

enum {
	MAX_VDSO_SIZE = 1 << 20,
	FDS_PER_ROOT = 2,
	MAX_HELD_FDS = 4096
};

struct by_identity {
	struct file_identity key;
	struct code_file *file;
};

/* btrfs snapshots and overlay layers can share a device and an inode number, hence the rest. */
struct by_record {
	struct {
		uint64_t device, inode, generation, path_hash;
	} key;
	struct file_identity identity;
};

struct known_root {
	struct root_identity {
		uint64_t mount_namespace, device, inode;
	} key;
	struct root *root; /* NULL for our own */
};

static bool identify_root(const char *task, struct root_identity *identity)
{
	struct stat folder, mounts;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%s/root", task);
	if (stat(path, &folder) < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%s/ns/mnt", task);
	if (stat(path, &mounts) < 0)
		return false;
	*identity = (struct root_identity){ mounts.st_ino, folder.st_dev, folder.st_ino };
	return true;
}

static void forget_roots(struct code_files *files)
{
	struct root_identity ours;

	for (size_t i = 0; i < files->roots.len; i++)
		root_unref(((struct known_root *)table_at(&files->roots, i))->root);
	table_clear(&files->roots);
	if (identify_root("self", &ours))
		table_insert(&files->roots, &ours, NULL);
}

static struct root *root_of(struct code_files *files, pid_t tid)
{
	struct root_identity identity;
	struct known_root *known;
	char task[16];
	bool created;

	snprintf(task, sizeof(task), "%d", tid);
	if (!identify_root(task, &identity))
		return NULL;
	known = table_insert(&files->roots, &identity, &created);
	if (created && files->spare_fds > FDS_PER_ROOT * (long)files->roots.len)
		known->root = root_of_task(tid);
	return known->root;
}

void code_files_init(struct code_files *files)
{
	enum {
		FDS_FOR_THE_REST = 48
	};
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*files = (struct code_files){
		.by_identity = TABLE_OF(struct by_identity, key),
		.by_record = TABLE_OF(struct by_record, key),
		.roots = TABLE_OF(struct known_root, key),
		.spare_fds = (long)MIN(limit.rlim_cur / 2, MAX_HELD_FDS) - FDS_FOR_THE_REST,
	};
	forget_roots(files);
}

static struct code_file *add_file(struct code_files *files, struct binary *binary)
{
	struct code_file *file = xcalloc(1, sizeof(*file));

	file->binary = binary;
	file->is_elf = true;
	array_push(&files->all, file);
	return file;
}

static void release_file(struct code_files *files, struct code_file *file)
{
	if (file->listed)
		table_remove(&files->by_identity, table_find(&files->by_identity, &file->identity));
	files->spare_fds += file->holds_fd;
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
	table_deinit(&files->by_identity);
	table_deinit(&files->by_record);
	table_deinit(&files->roots);
}

/* Takes `fd`. */
static struct code_file *share_or_add(struct code_files *files, int fd, const char *path, pid_t tid)
{
	AUTO_CLOSE int opened = fd;
	struct file_identity identity;
	struct by_identity *entry;
	struct code_file *file;
	struct stat status = { 0 };
	char magic[SELFMAG];

	fstat(opened, &status);
	identity = (struct file_identity){ status.st_dev, status.st_ino, status.st_size,
					   timespec_ns(status.st_mtim) };
	entry = table_insert(&files->by_identity, &identity, NULL);
	if (entry->file)
		return entry->file;
	file = add_file(files, binary_from_fd(take_fd(&opened), path, root_of(files, tid)));
	file->identity = identity;
	file->listed = true;
	file->is_elf =
		!binary_read(file->binary, 0, magic, SELFMAG) || !memcmp(magic, ELFMAG, SELFMAG);
	file->holds_fd = files->spare_fds > 0 || !binary_shed_fd(file->binary);
	files->spare_fds -= file->holds_fd;
	entry->file = file;
	return file;
}

static struct code_file *get_file(struct code_files *files, const struct code_range *range,
				  const struct mapper *mapper)
{
	AUTO_FREE char *path = NULL;
	struct by_record record = { { range->device, range->inode, range->inode_generation,
				      hash_bytes(range->path, strlen(range->path)) },
				    { 0 } };
	/* /proc gives no generation, which leaves too little to know a file by. */
	const struct by_record *seen =
		mapper->age_ns ? table_find(&files->by_record, &record.key) : NULL;
	const struct by_identity *known =
		seen ? table_find(&files->by_identity, &seen->identity) : NULL;
	struct code_file *file;
	int fd;

	if (known && binary_unchanged(known->file->binary))
		return known->file;
	path = code_range_file_path(range);
	fd = locate_mapped_file(range, path, mapper);
	if (fd < 0)
		return text_starts_with(path, "/memfd:") ? NULL
							 : add_file(files, binary_missing(path));
	file = share_or_add(files, fd, path, mapper->tid);
	record.identity = file->identity;
	if (mapper->age_ns)
		*(struct by_record *)table_insert(&files->by_record, &record.key, NULL) = record;
	return file;
}

static bool holds_image(const struct code_file *file, const void *image, size_t size)
{
	AUTO_FREE void *held = xmalloc(size);

	return file && binary_size(file->binary) == size &&
	       binary_read(file->binary, 0, held, size) && memcmp(held, image, size) == 0;
}

/* A 64-bit process has the vDSO that we have. A 32-bit one's must be read from its memory. */
static struct code_file *get_vdso(struct code_files *files, const struct code_range *range,
				  pid_t tid)
{
	bool is_32_bit = range->end <= UINT32_MAX;
	struct code_file **known = &files->vdso[is_32_bit];
	size_t size = MIN(range->end - range->start, MAX_VDSO_SIZE);
	AUTO_FREE void *image = NULL;
	AUTO_CLOSE int memory = -1;
	struct binary *binary;
	char path[32] = "/proc/self/mem";

	if (*known && !is_32_bit)
		return *known;
	if (is_32_bit)
		snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	image = xmalloc(size);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	if (memory < 0 ||
	    !file_read_at(memory, is_32_bit ? range->start : getauxval(AT_SYSINFO_EHDR), image,
			  size))
		return *known ? *known : add_file(files, binary_missing(range->path));
	if (holds_image(*known, image, size))
		return *known;
	binary = binary_from_memory(image, size, range->path);
	if (!binary)
		return add_file(files, binary_missing(range->path));
	*known = add_file(files, binary);
	return *known;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(path, prefixes[i]))
			return true;
	}
	return !*path;
}

struct code_file *code_files_get(struct code_files *files, const struct code_range *range,
				 const struct mapper *mapper)
{
	struct code_file *file;

	if (is_anonymous(range->path))
		return NULL;
	if (range->inode)
		file = get_file(files, range, mapper);
	else if (strcmp(range->path, "[vdso]") == 0)
		file = get_vdso(files, range, mapper->tid);
	else
		file = add_file(files, binary_missing(range->path));
	if (!file)
		return NULL;
	file->used_at = clock_monotonic();
	return file->is_elf ? file : NULL;
}

void code_files_trim(struct code_files *files)
{
	uint64_t now = clock_monotonic();

	for (size_t i = files->all.len; i--;) {
		struct code_file *file = files->all.items[i];

		if (file->users || file == files->vdso[0] || file == files->vdso[1])
			continue;
		if (file->listed && now - file->used_at < IDLE_NS)
			continue;
		files->all.items[i] = files->all.items[--files->all.len];
		release_file(files, file);
	}
	for (size_t i = files->by_record.len; i--;) {
		struct by_record *record = table_at(&files->by_record, i);

		if (!table_find(&files->by_identity, &record->identity))
			table_remove(&files->by_record, record);
	}
	forget_roots(files);
}
