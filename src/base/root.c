#include "base/root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/file.h"

struct root {
	atomic_uint refs;
	int folder;
	/* Without this, the mounts below the folder would vanish with the namespace's last task. */
	int mount_namespace;
};

struct root *root_at(const char *path)
{
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct root *root;

	if (folder < 0)
		return NULL;
	root = xmalloc(sizeof(*root));
	*root = (struct root){ .refs = 1, .folder = folder, .mount_namespace = -1 };
	return root;
}

struct root *root_of_task(pid_t tid)
{
	struct root *root;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	root = root_at(path);
	if (root) {
		snprintf(path, sizeof(path), "/proc/%d/ns/mnt", tid);
		root->mount_namespace = open(path, O_RDONLY | O_CLOEXEC);
	}
	return root;
}

struct root *root_ref(struct root *root)
{
	if (root)
		root->refs++;
	return root;
}

void root_unref(struct root *root)
{
	if (!root || --root->refs)
		return;
	cleanup_close(&root->folder);
	cleanup_close(&root->mount_namespace);
	free(root);
}

int root_open_path(const struct root *root, const char *path, int flags)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_NO_MAGICLINKS | (root ? RESOLVE_IN_ROOT : 0),
	};
	int fd = -1;

	/* EAGAIN: a rename or mount raced with a `..`, and the kernel could not vouch for it. */
	for (int tries = 0; tries < 8; tries++) {
		fd = (int)syscall(SYS_openat2, root ? root->folder : AT_FDCWD, path, &how,
				  sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

int root_open_file(const struct root *root, const char *path, int flags)
{
	AUTO_CLOSE int path_fd = root_open_path(root, path, flags);

	return path_fd < 0 ? -1 : file_reopen_regular(path_fd);
}
