#include "sampler/event_probe_files.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "elf/layout.h"

#ifdef __aarch64__
#define TRIPLET "aarch64-linux-gnu"
#define OUR_MACHINE EM_AARCH64
#else
#define TRIPLET "x86_64-linux-gnu"
#define OUR_MACHINE EM_X86_64
#endif

#define LIBRARY_FOLDERS                                                                 \
	"/usr/local/lib:/usr/local/lib64:/lib/" TRIPLET ":/usr/lib/" TRIPLET ":/lib64:" \
	"/usr/lib64:/lib:/usr/lib"

/* `libc` is libc.so.6, libc-2.31.so or musl's loader, and never libcrypto.so. */
static bool is_named(const char *file, const char *name)
{
	const char *rest = text_starts_with(file, name) ? file + strlen(name) : NULL;

	if (strcmp(name, "libc") == 0 && text_starts_with(file, "ld-musl-"))
		return true;
	return rest && (!*rest || text_starts_with(rest, ".so") ||
			(text_ends_with(name, ".so") && *rest == '.') ||
			(*rest == '-' && isdigit((unsigned char)rest[1]) && strstr(rest, ".so")));
}

static bool add_file(struct probe_files *files, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	array_for_each(file, &files->list) {
		if (file->device == status.st_dev && file->inode == status.st_ino)
			return true;
	}
	array_push(&files->list,
		   (struct probe_file){ xstrdup(path), status.st_dev, status.st_ino });
	return true;
}

static void add_mapped(struct probe_files *files, const char *name, pid_t pid)
{
	AUTO_FREE char *maps = file_read("/proc/%d/maps", pid);
	char *rest = maps, *line;

	while ((line = strsep(&rest, "\n"))) {
		char *path = strchr(line, '/'), *end;
		unsigned long long start = strtoull(line, &end, 16), limit;
		AUTO_FREE char *link = NULL, *rooted = NULL;
		bool deleted = text_ends_with(line, " (deleted)");

		if (!path || *end != '-')
			continue;
		limit = strtoull(end + 1, &end, 16);
		if (deleted)
			line[strlen(line) - strlen(" (deleted)")] = '\0';
		if (end[3] != 'x' ||
		    !(*name == '/' ? !strcmp(path, name) : is_named(text_basename(path), name)))
			continue;
		/* The first is exact, but needs CAP_CHECKPOINT_RESTORE. */
		link = xasprintf("/proc/%d/map_files/%llx-%llx", pid, start, limit);
		rooted = xasprintf("/proc/%d/root%s", pid, path);
		if (!add_file(files, link) && !deleted)
			add_file(files, rooted);
	}
}

static int is_subfolder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

static void add_mapped_in_cgroup(struct probe_files *files, const char *name, const char *top)
{
	AUTO_ARRAY ARRAY(char *) pending = { 0 };

	array_push(&pending, xstrdup(top));
	while (pending.len) {
		AUTO_FREE char *folder = pending.items[--pending.len];
		AUTO_FREE char *pids = file_read("%s/cgroup.procs", folder);
		AUTO_FREE struct dirent **children = NULL;
		int count = scandir(folder, &children, is_subfolder, NULL);
		char *rest = pids, *pid;

		while ((pid = strsep(&rest, "\n")) && *pid)
			add_mapped(files, name, (pid_t)strtol(pid, NULL, 10));
		for (int i = 0; i < count; i++) {
			array_push(&pending, xasprintf("%s/%s", folder, children[i]->d_name));
			free(children[i]);
		}
	}
}

/* A linker script named libc.so, or a 32-bit library, can stand before the one that is meant. */
static bool is_native_elf(const char *path)
{
	AUTO_PTR(binary) struct binary *binary = binary_from_path(path);
	AUTO_PTR(elf_layout) struct elf_layout *layout = binary ? elf_layout_create(binary) : NULL;

	return layout && layout->machine == OUR_MACHINE;
}

/* Takes every version in the first of `folders` that has any. */
static void add_installed(struct probe_files *files, const char *name, const char *folders)
{
	AUTO_FREE char *copy = xstrdup(folders ? folders : "");
	char *rest = copy, *folder;

	while (!files->list.len && (folder = strsep(&rest, ":"))) {
		DIR *listing = opendir(folder);

		for (const struct dirent *entry; listing && (entry = readdir(listing));) {
			AUTO_FREE char *path = is_named(entry->d_name, name)
						       ? xasprintf("%s/%s", folder, entry->d_name)
						       : NULL;

			if (path && is_native_elf(path))
				add_file(files, path);
		}
		if (listing)
			closedir(listing);
	}
}

void probe_files_init(struct probe_files *files, const char *name, const struct target *target)
{
	*files = (struct probe_files){ 0 };
	/* Until it calls exec, a command maps what we do. */
	if (target && !target->from_exec) {
		array_for_each(pid, &target->pids)
			add_mapped(files, name, *pid);
		array_for_each(tid, &target->tids)
			add_mapped(files, name, *tid);
		array_for_each(cgroup, &target->cgroups)
			add_mapped_in_cgroup(files, name, cgroup->path);
	}
	if (strchr(name, '/')) {
		if (!files->list.len)
			add_file(files, name);
		return;
	}
	add_installed(files, name, getenv("LD_LIBRARY_PATH"));
	add_installed(files, name, LIBRARY_FOLDERS);
	add_installed(files, name, getenv("PATH"));
}

void probe_files_deinit(struct probe_files *files)
{
	array_for_each(file, &files->list)
		free(file->path);
	array_deinit(&files->list);
}
