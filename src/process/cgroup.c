#include "process/cgroup.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "process/cgroup_mounts.h"
#include "process/cgroup_search.h"

enum {
	MAX_LISTED = 8
};

/* A hybrid machine may have one name in several hierarchies, and the tasks in only some. */
struct choice {
	struct cgroup_ref cgroup;
	bool populated;
};

struct task_search {
	const char *folder;
	bool found;
};

static bool visit_for_tasks(void *context, const char *below, UNUSED uint64_t id)
{
	struct task_search *search = context;
	AUTO_FREE char *pids =
		search->found ? NULL : file_read("%s%s/cgroup.procs", search->folder, below);

	search->found |= pids && *pids;
	return !search->found;
}

static bool is_populated(const char *folder)
{
	AUTO_FREE char *events = file_read("%s/cgroup.events", folder);
	struct task_search search = { folder, false };

	if (events)
		return strstr(events, "populated 1");
	cgroup_walk(folder, visit_for_tasks, &search);
	return search.found;
}

/* Keeps the first folder that has tasks, or else the first that exists. */
static void consider(struct choice *choice, const struct cgroup_mount *mount, const char *below)
{
	AUTO_FREE char *folder =
		xasprintf("%s%s%s", mount->folder, *below && *below != '/' ? "/" : "", below);
	struct stat status;

	if (choice->populated || stat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
		return;
	choice->populated = is_populated(folder);
	if (choice->cgroup.path && !choice->populated)
		return;
	free(choice->cgroup.path);
	choice->cgroup = (struct cgroup_ref){ TAKE_PTR(folder), status.st_ino, mount->hierarchy };
}

static int refuse_ambiguous(const char *text, const struct cgroup_matches *matches,
			    struct error *err)
{
	AUTO(writer_deinit) struct writer list = { 0 };
	size_t count = matches->list.len;

	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++)
		writer_printf(&list, "%s%s", i ? ", " : "", matches->list.items[i].description);
	if (count > MAX_LISTED)
		writer_printf(&list, " and %zu more", count - MAX_LISTED);
	return error_set(err, "'%s' is ambiguous: it matches %s", text, writer_text(&list));
}

/* Fails only where `text` is ambiguous. */
static int search_all(const char *top, const cgroup_mount_list *mounts, const char *text,
		      struct choice *choice, struct error *err)
{
	AUTO(cgroup_matches_deinit) struct cgroup_matches best = { 0 };

	array_for_each(mount, mounts) {
		AUTO(cgroup_matches_deinit) struct cgroup_matches matches = { 0 };

		if (mount != cgroup_mounts_widest(mounts, mount->hierarchy))
			continue;
		cgroup_search(top, mount, text, &matches);
		if (!matches.kind || matches.kind < best.kind)
			continue;
		if (matches.kind > best.kind) {
			cgroup_ref_deinit(&choice->cgroup);
			choice->populated = false;
		}
		consider(choice, mount, matches.list.items[0].below);
		if (matches.kind > best.kind || matches.list.len > best.list.len) {
			cgroup_matches_deinit(&best);
			best = matches;
			matches = (struct cgroup_matches){ 0 };
		}
	}
	if (best.list.len <= 1)
		return 0;
	cgroup_ref_deinit(&choice->cgroup);
	return refuse_ambiguous(text, &best, err);
}

static void find_folder(const char *top, const cgroup_mount_list *mounts, const char *text,
			struct choice *choice)
{
	AUTO_FREE char *typed = xasprintf("%s%s", top, text);
	AUTO_FREE char *real = realpath(typed, NULL);
	const struct cgroup_mount *holder = NULL;

	array_for_each(mount, mounts)
		if (real && cgroup_path_below(real, mount->folder) &&
		    (!holder || strlen(mount->folder) > strlen(holder->folder)))
			holder = mount;
	if (holder)
		consider(choice, holder, cgroup_path_below(real, holder->folder));
}

static void find_from_roots(const cgroup_mount_list *mounts, const char *text,
			    struct choice *choice)
{
	AUTO_FREE char *path = xasprintf("/%s", text + strspn(text, "/"));

	/* It could lead to another hierarchy, or to none. */
	if (strstr(path, "/../") || text_ends_with(path, "/.."))
		return;
	array_for_each(mount, mounts) {
		AUTO_FREE char *root = cgroup_mount_path(mount, "");
		const char *below = cgroup_path_below(path, root);

		if (below)
			consider(choice, mount, below);
	}
}

/* The container or unit that `text` means if it is no path, or NULL. */
static const char *name_in(const char *text)
{
	const char *relative = text + strspn(text, "/");

	if (text_starts_with(relative, "docker/") && relative[strlen("docker/")])
		return relative + strlen("docker/");
	return !strchr(text, '/') && strchr(text, '.') ? text : NULL;
}

static int read_mounts(cgroup_mount_list *mounts, const char *top, const char *text,
		       struct error *err)
{
	if (!*text)
		return error_set(err, "the name of a cgroup or container is empty");
	cgroup_mounts_read(mounts, top);
	if (!mounts->len)
		return error_set(err, "no cgroup file system is mounted; run "
				      "`mount -t cgroup2 none /sys/fs/cgroup`");
	return 0;
}

int cgroup_find_in(const char *top, const char *text, struct cgroup_ref *cgroup, struct error *err)
{
	AUTO(cgroup_mounts_deinit) cgroup_mount_list mounts = { 0 };
	struct choice choice = { 0 };

	if (read_mounts(&mounts, top, text, err) < 0)
		return -1;
	if (*text == '/')
		find_folder(top, &mounts, text, &choice);
	if (!choice.cgroup.path)
		find_from_roots(&mounts, text, &choice);
	if (!choice.cgroup.path && name_in(text) &&
	    search_all(top, &mounts, name_in(text), &choice, err) < 0)
		return -1;
	if (!choice.cgroup.path)
		return error_set(err,
				 "no cgroup '%s'; give a folder under %s, or a path from "
				 "/proc/PID/cgroup",
				 text, mounts.items[0].folder);
	*cgroup = choice.cgroup;
	return 0;
}

int cgroup_find_container_in(const char *top, const char *text, struct cgroup_ref *cgroup,
			     struct error *err)
{
	AUTO(cgroup_mounts_deinit) cgroup_mount_list mounts = { 0 };
	struct choice choice = { 0 };

	if (read_mounts(&mounts, top, text, err) < 0 ||
	    search_all(top, &mounts, text, &choice, err) < 0)
		return -1;
	if (!choice.cgroup.path)
		return error_set(err,
				 "no running container, pod or unit matches '%s'; give its ID, or "
				 "its cgroup with --cgroup",
				 text);
	*cgroup = choice.cgroup;
	return 0;
}

int cgroup_find(const char *text, struct cgroup_ref *cgroup, struct error *err)
{
	return cgroup_find_in("", text, cgroup, err);
}

int cgroup_find_container(const char *text, struct cgroup_ref *cgroup, struct error *err)
{
	return cgroup_find_container_in("", text, cgroup, err);
}

void cgroup_ref_deinit(struct cgroup_ref *cgroup)
{
	free(TAKE_PTR(cgroup->path));
}
