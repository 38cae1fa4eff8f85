/*
 * The content goes to an unnamed file in the destination's folder, so that not even SIGKILL leaves
 * anything behind. On a file system without O_TMPFILE it goes to a hidden name, which exists only
 * from the first write to the commit.
 */
#include "base/atomic_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
	MAX_SYMLINKS = 40,
	COPY_SIZE = 1 << 24,
};

struct atomic_file {
	char *path;	    /* as the user knows it */
	int fd;		    /* of the stream or the draft; -1 until a named draft is needed */
	int folder;	    /* -1 for a stream */
	char *name;	    /* in `folder` */
	char draft[48];	    /* the draft's name in `folder`, while it has one */
	bool exists;	    /* whether `status` is filled */
	struct stat status; /* of what `path` led to */
	struct writer out;
};

static int fail(const struct atomic_file *file, int code, struct error *err)
{
	error_errno(err, code, "cannot write %s", file->path);
	if (code == ENOSPC || code == EDQUOT)
		return error_hint(err, "free some space, or write somewhere else");
	if (code == ENOENT)
		return error_hint(err, "create its folder first");
	if (code == EACCES || code == EPERM || code == EROFS)
		return error_hint(err, "choose a file and folder that you may write to");
	if (code == EISDIR)
		return error_hint(err, "name a file");
	if (code == EFBIG)
		return error_hint(err, "raise the limit on file size (ulimit -f)");
	return -1;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(const struct atomic_file *file, int fd)
{
	struct stat status;

	return file->exists && fstat(fd, &status) == 0 && same_inode(&status, &file->status);
}

/* Finds the folder and name that `path` ends at, after symlinks. The name need not exist. */
static int locate(struct atomic_file *file, const char *path)
{
	char link[PATH_MAX];

	for (int hops = 0; hops < MAX_SYMLINKS; hops++) {
		const char *name = text_basename(path);
		AUTO_FREE char *parent = name == path ? xstrdup(".") : xstrndup(path, name - path);
		AUTO_CLOSE int previous = take_fd(&file->folder);
		ssize_t length;

		file->folder = openat(previous < 0 ? AT_FDCWD : previous, parent,
				      O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (file->folder < 0)
			return -1;
		free(file->name);
		file->name = xstrdup(name);
		length = readlinkat(file->folder, file->name, link, sizeof(link) - 1);
		if (length < 0)
			return errno == EINVAL || (errno == ENOENT && *file->name) ? 0 : -1;
		link[length] = '\0';
		path = link;
	}
	errno = ELOOP;
	return -1;
}

static void name_draft(struct atomic_file *file)
{
	snprintf(file->draft, sizeof(file->draft), ".bpfflame-%d-%" PRIx64, gettid(), clock_wall());
}

static void remove_draft(struct atomic_file *file)
{
	if (file->draft[0])
		unlinkat(file->folder, file->draft, 0);
	file->draft[0] = '\0';
}

/* Never more open than the file that it replaces. */
static mode_t draft_mode(const struct atomic_file *file)
{
	return file->exists ? 0600 : 0666;
}

static int create_named_draft(struct atomic_file *file)
{
	name_draft(file);
	file->fd = openat(file->folder, file->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			  draft_mode(file));
	if (file->fd < 0)
		file->draft[0] = '\0';
	return file->fd;
}

static int prepare_draft(struct atomic_file *file)
{
	if (file->exists && faccessat(file->folder, file->name, W_OK, AT_EACCESS) < 0)
		return -1;
	/* An unnamed file gets its name through /proc. */
	if (access("/proc/self/fd", F_OK) == 0)
		file->fd =
			openat(file->folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, draft_mode(file));
	if (file->fd >= 0)
		return 0;
	if (create_named_draft(file) < 0)
		return -1;
	cleanup_close(&file->fd);
	remove_draft(file);
	return 0;
}

static int borrow_stream(struct atomic_file *file, int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return -1;
	}
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return file->fd;
}

static int open_stream(struct atomic_file *file)
{
	cleanup_close(&file->folder);
	file->fd = open(file->path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return file->fd;
}

static int open_path(struct atomic_file *file)
{
	struct stat found;

	/* The kernel follows the symlinks first, so fs.protected_symlinks has its say. */
	file->exists = stat(file->path, &file->status) == 0;
	if (!file->exists && errno != ENOENT)
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (is_open_as(file, fd))
			return borrow_stream(file, fd);
	}
	if (file->exists && !S_ISREG(file->status.st_mode))
		return open_stream(file);
	if (locate(file, file->path) < 0)
		return -1;
	/* /dev/fd/N may lead to a file that has no name. */
	if (file->exists && (fstatat(file->folder, file->name, &found, 0) < 0 ||
			     !same_inode(&found, &file->status)))
		return open_stream(file);
	return prepare_draft(file);
}

struct atomic_file *atomic_file_open(const char *path, struct error *err)
{
	AUTO_PTR(atomic_file) struct atomic_file *file = xcalloc(1, sizeof(*file));
	bool is_stdout = strcmp(path, "-") == 0;

	file->path = xstrdup(is_stdout ? "standard output" : path);
	file->fd = file->folder = -1;
	if (!*path) {
		error_set(err, "the name of a file to write is empty");
		return NULL;
	}
	if (is_stdout)
		file->exists = fstat(STDOUT_FILENO, &file->status) == 0;
	if ((is_stdout ? borrow_stream(file, STDOUT_FILENO) : open_path(file)) < 0) {
		fail(file, errno, err);
		return NULL;
	}
	return TAKE_PTR(file);
}

void atomic_file_destroy(struct atomic_file *file)
{
	if (!file)
		return;
	remove_draft(file);
	writer_deinit(&file->out);
	cleanup_close(&file->fd);
	cleanup_close(&file->folder);
	free(file->name);
	free(file->path);
	free(file);
}

struct writer *atomic_file_writer(struct atomic_file *file)
{
	if (!file->out.to_fd) {
		int failure = file->fd < 0 && create_named_draft(file) < 0 ? errno : 0;

		file->out = writer_to_fd(file->fd);
		file->out.failure = failure;
	}
	return &file->out;
}

/* Some file systems have no owners or modes, and the content matters more than they do. */
static bool set_owner_and_mode(const struct atomic_file *file)
{
	bool owned;

	if (file->exists) {
		owned = fchown(file->fd, file->status.st_uid, file->status.st_gid) == 0;
		return fchmod(file->fd, file->status.st_mode & 0777) == 0 && owned;
	}
	return file_give_to_sudo_user(file->fd);
}

static int link_draft(struct atomic_file *file)
{
	char link[32];

	if (file->draft[0])
		return 0;
	name_draft(file);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (linkat(AT_FDCWD, link, file->folder, file->draft, AT_SYMLINK_FOLLOW) == 0)
		return 0;
	file->draft[0] = '\0';
	return -1;
}

/* A file that is mounted, as into a container, cannot be replaced. It can only be rewritten. */
static int rewrite_in_place(struct atomic_file *file)
{
	AUTO_CLOSE int to =
		openat(file->folder, file->name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
	off_t offset = 0;
	ssize_t sent = -1;

	while (to >= 0 && (sent = sendfile(to, file->fd, &offset, COPY_SIZE)) > 0)
		;
	if (sent < 0 || fdatasync(to) < 0)
		return -1;
	remove_draft(file);
	return 0;
}

int atomic_file_commit(struct atomic_file *file, struct error *err)
{
	int result = 0;

	if (writer_flush(atomic_file_writer(file), NULL) < 0)
		return fail(file, file->out.failure, err);
	if (file->folder < 0) {
		cleanup_close(&file->fd);
		return 0;
	}
	/* A network file system reports a full disk only here. */
	if ((fdatasync(file->fd) < 0 && errno != EINVAL) || link_draft(file) < 0)
		return fail(file, errno, err);
	set_owner_and_mode(file);
	if (renameat(file->folder, file->draft, file->folder, file->name) < 0 &&
	    (errno != EBUSY || rewrite_in_place(file) < 0)) {
		error_errno(err, errno, "cannot replace %s", file->path);
		result = error_hint(err, "the content is beside it, in %s", file->draft);
	}
	file->draft[0] = '\0';
	return result;
}

int atomic_file_stream(const struct atomic_file *file)
{
	return file->folder < 0 ? file->fd : -1;
}

bool atomic_file_is_stdout(const struct atomic_file *file)
{
	return is_open_as(file, STDOUT_FILENO);
}

bool atomic_file_same(const struct atomic_file *a, const struct atomic_file *b)
{
	struct stat first, second;

	if (a->folder < 0 || b->folder < 0)
		return a->folder == b->folder && same_inode(&a->status, &b->status) &&
		       !S_ISCHR(a->status.st_mode);
	return strcmp(a->name, b->name) == 0 && fstat(a->folder, &first) == 0 &&
	       fstat(b->folder, &second) == 0 && same_inode(&first, &second);
}
