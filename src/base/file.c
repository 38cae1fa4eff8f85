#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "base/writer.h"

enum {
	READ_SIZE = 8192,
	TRUSTED_LIMIT = 1 << 28
};

char *file_read_fd(int fd, size_t limit, size_t *size)
{
	AUTO(writer_deinit) struct writer content = { 0 };

	for (;;) {
		char *room = writer_reserve(&content, READ_SIZE);
		ssize_t got = read(fd, room, content.cap - content.len - 1);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return NULL;
		if (got == 0)
			break;
		content.len += got;
		if (content.len > limit) {
			errno = EFBIG;
			return NULL;
		}
	}
	if (size)
		*size = content.len;
	writer_text(&content);
	return TAKE_PTR(content.data);
}

char *file_read(const char *format, ...)
{
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? NULL : file_read_fd(fd, TRUSTED_LIMIT, NULL);
}

bool file_read_number(const char *path, int64_t *value)
{
	AUTO_FREE char *text = file_read("%s", path);
	char *end;

	if (!text)
		return false;
	*value = strtoll(text, &end, 10);
	errno = EINVAL;
	return end != text;
}

bool file_read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got == 0)
			errno = EIO;
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

int file_reopen_regular(int path_fd)
{
	struct stat status;
	char link[32];

	if (fstat(path_fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	/* O_NONBLOCK: the owner of a lease could otherwise hold this open for 45 seconds. */
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_same(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && file_same_inode(&first, &second);
}

static bool read_sudo_id(const char *variable, uint64_t *id)
{
	const char *text = getenv(variable);

	return text && units_parse_u64(text, id) && *id < UINT32_MAX;
}

bool file_sudo_user(uid_t *user, gid_t *group)
{
	uint64_t uid, gid;

	if (geteuid() != 0 || !read_sudo_id("SUDO_UID", &uid) || !read_sudo_id("SUDO_GID", &gid))
		return false;
	*user = uid;
	*group = gid;
	return true;
}

bool file_give_to_sudo_user(int fd)
{
	uid_t user;
	gid_t group;

	if (!file_sudo_user(&user, &group))
		return true;
	return fchown(fd, user, group) == 0;
}

uint64_t file_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

uint64_t file_spare_descriptors(void)
{
	AUTO_CLOSE int lowest = open("/", O_PATH | O_CLOEXEC);

	return lowest < 0 ? 0 : file_descriptor_limit() - lowest;
}
