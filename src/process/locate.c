#include "process/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "process/status.h"

/* Listing all of 60,000 mappings takes the kernel most of a second. A JVM has a few hundred. */
#define MAX_LISTED_MAPPINGS 4096

/* The ways to a mapped file, from the surest down. */
enum route {
	BY_MAP_FILES, /* needs a capability, and a mapping that has not been split since */
	BY_ITS_ROOT,
	BY_EXECUTABLE,
	BY_RELATIVES_ROOT,
	BY_OUR_ROOT,
	BY_FIRST_PART, /* as sure as the first, but it lists the mappings */
	ROUTE_COUNT
};

struct search {
	const struct code_range *range;
	const char *path;
	const struct mapper *mapper;
	struct helper_user user;
};

/*
 * Overlayfs and btrfs give stat() another device than the mapping's, and overlayfs may set high
 * bits in the inode number. That weaker match does only for a route through the process itself.
 */
static bool same_inode(const struct file_facts *facts, const struct code_range *range,
		       bool through_process)
{
	if (facts->status.st_dev == range->device && facts->status.st_ino == range->inode)
		return true;
	return through_process && (uint32_t)facts->status.st_ino == (uint32_t)range->inode &&
	       (facts->file_system == OVERLAYFS_SUPER_MAGIC ||
		facts->file_system == BTRFS_SUPER_MAGIC);
}

/* A deleted file's inode number soon goes to a new file, with another generation. */
static bool same_generation(const struct file_facts *facts, const struct code_range *range)
{
	return !range->inode_generation || !facts->has_generation ||
	       facts->generation == (uint32_t)range->inode_generation;
}

static bool written_since(const struct stat *status, uint64_t time)
{
	uint64_t age_ns = clock_monotonic() - time, now = clock_wall();
	int64_t modified = status->st_mtim.tv_sec;

	if (modified < 0 || modified > (int64_t)(now / NS_PER_S))
		return false;
	return now - timespec_ns(status->st_mtim) < age_ns;
}

static int open_under(const struct search *search, pid_t tid)
{
	AUTO_PTR(root) struct root *root = root_of_task(tid);

	return root ? root_open_path_as(root, search->path, 0, search->user) : -1;
}

/*
 * If a library starts with its code, the loader maps all of it as code, and then splits that up.
 * Java programs often delete a library as soon as they have loaded it, so no path leads there.
 */
static int open_first_part(const struct search *search)
{
	const struct dirent *entry;
	char path[48], start[24];
	int fd = -1;
	DIR *mappings;

	snprintf(path, sizeof(path), "/proc/%d/map_files", search->mapper->tid);
	snprintf(start, sizeof(start), "%" PRIx64 "-", search->range->start);
	mappings = opendir(path);
	if (!mappings)
		return -1;
	errno = ENOENT;
	for (int i = 0; fd < 0 && i < MAX_LISTED_MAPPINGS && (entry = readdir(mappings)); i++) {
		if (text_starts_with(entry->d_name, start))
			fd = openat(dirfd(mappings), entry->d_name, O_PATH | O_CLOEXEC);
	}
	closedir(mappings);
	return fd;
}

/* An O_PATH descriptor, or -1. */
static int follow(const struct search *search, enum route route)
{
	pid_t tid = search->mapper->tid;
	char link[96];

	switch (route) {
	case BY_MAP_FILES:
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
			 search->range->start, search->range->end);
		return open(link, O_PATH | O_CLOEXEC);
	case BY_EXECUTABLE:
		snprintf(link, sizeof(link), "/proc/%d/exe", tid);
		return open(link, O_PATH | O_CLOEXEC);
	case BY_ITS_ROOT:
		return open_under(search, tid);
	case BY_RELATIVES_ROOT:
		return open_under(search, search->mapper->relative);
	case BY_FIRST_PART:
		return open_first_part(search);
	default:
		return root_open_path_as(NULL, search->path, 0, search->user);
	}
}

/* Returns 0, ETIMEDOUT, EACCES if some route was barred, or else ENOENT. */
static int try_routes(const struct search *search, struct guarded_file *file,
		      struct file_facts *facts)
{
	int failure = ENOENT;

	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		AUTO_CLOSE int path_fd = follow(search, route);

		if (path_fd < 0 || !guarded_file_open(file, path_fd, search->user, facts)) {
			if (errno == ETIMEDOUT)
				return ETIMEDOUT;
			failure = errno == EACCES ? EACCES : failure;
			continue;
		}
		if (same_inode(facts, search->range, route != BY_OUR_ROOT) &&
		    same_generation(facts, search->range) &&
		    !(search->mapper->time && written_since(&facts->status, search->mapper->time)))
			return 0;
		guarded_file_close(file);
	}
	return failure;
}

static bool read_user(pid_t tid, struct helper_user *user)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);

	if (!status)
		return false;
	user->uid = task_status_field(status, "Uid", STATUS_LAST_COLUMN, 10);
	user->gid = task_status_field(status, "Gid", STATUS_LAST_COLUMN, 10);
	return user->uid;
}

bool locate_mapped_file(const struct code_range *range, const char *path,
			const struct mapper *mapper, struct guarded_file *file,
			struct file_facts *facts)
{
	struct search search = { range, path, mapper, { 0 } };
	int failure = try_routes(&search, file, facts);

	/* FUSE without allow_other, and NFS with root_squash, let in their user but not root. */
	if (failure == EACCES &&
	    (read_user(mapper->tid, &search.user) || read_user(mapper->relative, &search.user)))
		failure = try_routes(&search, file, facts);
	errno = failure;
	return !failure;
}
