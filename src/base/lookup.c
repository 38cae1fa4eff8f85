/*
 * A helper process could do every lookup, but most need none. The kernel's cache of names is
 * tried first, which never waits. What it lacks is looked up directly if that can be kept to one
 * local file system.
 */
#include "base/lookup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/root_walk.h"

struct lookup_request {
	int flags;
	char path[PATH_MAX];
};

static int open_with(int folder, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_NO_MAGICLINKS | resolve };

	return (int)syscall(SYS_openat2, folder < 0 ? AT_FDCWD : folder, path, &how, sizeof(how));
}

/*
 * A seccomp filter may answer with any error, but a real openat2() refuses a size of 0 as invalid.
 */
static bool is_openat2_blocked(void)
{
	int saved = errno;
	bool blocked = syscall(SYS_openat2, -1, NULL, NULL, 0UL) < 0 && errno != EINVAL;

	errno = saved;
	return blocked;
}

static int open_without_openat2(int root, const char *path, int flags)
{
	AUTO_FREE char *here = root >= 0 || path[0] == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *whole = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	AUTO_CLOSE int ours = root >= 0 ? -1 : open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root_walk(root >= 0 ? root : ours, whole, flags);
}

/* It waits for whatever is in the way. */
static int open_patiently(int root, const char *path, int flags)
{
	int fd = -1;

	/* EAGAIN: a rename or mount raced with a `..`, and the kernel could not vouch for it. */
	for (int tries = 0; tries < 8; tries++) {
		fd = open_with(root, path, flags, root < 0 ? 0 : RESOLVE_IN_ROOT);
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	if (fd < 0 && errno != ENOENT && is_openat2_blocked())
		return open_without_openat2(root, path, flags);
	return fd;
}

static ssize_t open_in_helper(const void *request, int root, UNUSED void *reply, int *result_fd)
{
	const struct lookup_request *lookup = request;

	*result_fd = open_patiently(root, lookup->path, lookup->flags);
	return *result_fd < 0 ? -1 : 0;
}

/* Before Linux 5.12 it always fails. */
static int open_cached(int root, const char *path, int flags)
{
	return open_with(root, path, flags, RESOLVE_CACHED | (root < 0 ? 0 : RESOLVE_IN_ROOT));
}

static bool is_final(int fd)
{
	return fd >= 0 || errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

/* The deepest folder of the path that the cache knows. `*rest` gets what follows it. */
static int open_known_folder(int root, const char *path, const char **rest)
{
	char folder[PATH_MAX], *slash;

	memcpy(folder, path, strlen(path) + 1);
	while ((slash = strrchr(folder, '/')) && slash > folder) {
		int fd;

		*slash = '\0';
		fd = open_cached(root, folder, O_DIRECTORY);
		*rest = path + (slash - folder);
		if (fd >= 0)
			return fd;
	}
	*rest = path;
	if (root >= 0)
		return fcntl(root, F_DUPFD_CLOEXEC, 0);
	return open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
}

static int look_further(int root, const struct lookup_request *request, struct helper_user user)
{
	const char *path = request->path, *rest;
	AUTO_CLOSE int folder = open_known_folder(root, path, &rest);
	struct file_peek peek = { .device = ~(dev_t)user.uid };
	uint64_t place;
	int fd = -1;

	file_system_peek(folder, "", &peek);
	place = peek.device;
	rest += strspn(rest, "/");
	if (peek.is_local && *rest) {
		fd = open_with(folder, rest, request->flags, RESOLVE_BENEATH | RESOLVE_NO_XDEV);
		if (is_final(fd))
			return fd;
		/* It leads to another file system, so a timeout is not this one's fault. */
		place = hash_mix(hash_mix(peek.device, peek.inode),
				 hash_bytes(rest, strrchr(rest, '/')
							  ? (size_t)(strrchr(rest, '/') - rest)
							  : strlen(rest)));
	}
	helper_run(&(struct helper_call){ open_in_helper, place, user, root, request,
					  .request_size = sizeof(*request) },
		   &fd);
	return fd;
}

int lookup_path(int root, const char *path, int flags, struct helper_user user)
{
	int fd = open_cached(root, path, flags);
	struct lookup_request request = { .flags = flags };

	if (is_final(fd))
		return fd;
	if (strlen(path) >= sizeof(request.path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(request.path, path, strlen(path) + 1);
	return look_further(root, &request, user);
}
