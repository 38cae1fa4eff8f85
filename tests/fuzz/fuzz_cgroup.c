/* The input stands for each text that names a cgroup: a path, /proc's files and runtimes' state. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "process/cgroup_mounts.h"
#include "process/container.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const places[] = {
	"/proc/self/cgroup",
	"/proc/self/mountinfo",
	"/etc/docker/daemon.json",
	"/run/crun/web/status",
	"/run/runc/web/state.json",
	"/var/lib/docker/containers/" ID "/config.v2.json",
	"/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	"/var/lib/containers/storage/overlay-containers/containers.json",
};

static void identify(const char *top, const char *path)
{
	struct container_files *files = container_files_create(top);
	AUTO(container_deinit) struct container container = { 0 };
	struct cgroup_path_facts facts;

	cgroup_path_parse(path, &facts);
	if (container_identify(files, path, &facts, &container))
		free(container_label(&container));
	if (container.path_length > strlen(path) || facts.pod_length > strlen(path))
		abort();
	container_files_destroy(files);
}

static char top[] = "/tmp/bpfflame-fuzz-XXXXXX";

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type,
		      UNUSED struct FTW *position)
{
	return remove(path);
}

static void remove_tree(void)
{
	nftw(top, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* Returns the one file that is linked at every place. */
static int make_tree(void)
{
	AUTO_FREE char *first = mkdtemp(top) ? xasprintf("%s/input", top) : NULL;
	int fd = first ? open(first, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (fd < 0 || atexit(remove_tree))
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = xasprintf("%s%s", top, places[i]);

		for (char *slash = path + strlen(top); (slash = strchr(slash + 1, '/'));) {
			*slash = '\0';
			mkdir(path, 0700);
			*slash = '/';
		}
		if (link(first, path) < 0)
			abort();
	}
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int file = -1;
	AUTO(cgroup_mounts_deinit) cgroup_mount_list mounts = { 0 };
	AUTO_FREE char *text = xstrndup((const char *)data, size);

	if (file < 0)
		file = make_tree();
	if (pwrite(file, data, size, 0) < 0 || ftruncate(file, (off_t)size) < 0)
		abort();
	cgroup_mounts_read(&mounts, top);
	free(cgroup_membership(text, 0));
	free(cgroup_mount_path(&(struct cgroup_mount){ .root = text }, "/a"));
	identify(top, text);
	identify(top, "/docker/" ID);
	identify(top, "/jobs/one");
	return 0;
}
