#include "process/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/root.h"

/*
 * Overlayfs and btrfs give stat() another device than the mapping's, and overlayfs may set high
 * bits in the inode number. That weaker match does only for a route through the process itself.
 */
static bool same_inode(int fd, const struct stat *status, const struct code_range *range,
		       bool through_process)
{
	struct statfs system;

	if (status->st_dev == range->device && status->st_ino == range->inode)
		return true;
	return through_process && (uint32_t)status->st_ino == (uint32_t)range->inode &&
	       fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* A deleted file's inode number soon goes to a new file, with another generation. */
static bool same_generation(int fd, const struct code_range *range)
{
	long generation = 0;

	return !range->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (uint32_t)generation == (uint32_t)range->inode_generation;
}

static bool written_within(const struct stat *status, uint64_t age_ns)
{
	int64_t modified = status->st_mtim.tv_sec;
	uint64_t now = clock_wall();

	if (modified < 0 || modified > (int64_t)(now / NS_PER_S))
		return false;
	return now - timespec_ns(status->st_mtim) < age_ns;
}

/* Takes `path_fd`, which may be -1. */
static int open_if_mapped(int path_fd, const struct code_range *range, const struct mapper *mapper,
			  bool through_process, uint64_t mapped_at)
{
	AUTO_CLOSE int candidate = path_fd, fd = -1;
	struct stat status;

	if (candidate < 0 || fstat(candidate, &status) < 0 ||
	    !same_inode(candidate, &status, range, through_process))
		return -1;
	if (mapper->age_ns && written_within(&status, clock_monotonic() - mapped_at))
		return -1;
	fd = file_reopen_regular(candidate);
	return fd >= 0 && same_generation(fd, range) ? take_fd(&fd) : -1;
}

static int open_map_file(pid_t tid, const struct code_range *range)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start,
		 range->end);
	return open(path, O_PATH | O_CLOEXEC);
}

static int open_executable(pid_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	return open(path, O_PATH | O_CLOEXEC);
}

static int open_under(pid_t tid, const char *path)
{
	AUTO_PTR(root) struct root *root = tid ? root_of_task(tid) : NULL;

	return root ? root_open_path(root, path, 0) : -1;
}

int locate_mapped_file(const struct code_range *range, const char *path,
		       const struct mapper *mapper)
{
	uint64_t mapped_at = clock_monotonic() - mapper->age_ns;
	int fd = open_if_mapped(open_map_file(mapper->tid, range), range, mapper, true, mapped_at);

	/* That needs a capability, and a mapping that has not been split since. */
	if (fd < 0)
		fd = open_if_mapped(open_under(mapper->tid, path), range, mapper, true, mapped_at);
	if (fd < 0)
		fd = open_if_mapped(open_executable(mapper->tid), range, mapper, true, mapped_at);
	if (fd < 0)
		fd = open_if_mapped(open_under(mapper->relative, path), range, mapper, true,
				    mapped_at);
	if (fd < 0)
		fd = open_if_mapped(root_open_path(NULL, path, 0), range, mapper, false, mapped_at);
	return fd;
}
