#include "base/write_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/other_user.h"

enum {
	MAX_SYMLINKS = 40,
	PROC_ROOT_INODE = 1,
	PARENT_MODE = 0755,
};

/* A symlink that root has followed, and that another user made. */
struct others_link {
	uid_t user;
	int folder;
	char *name;
};

struct walk {
	struct write_place *place; /* the name that has been reached */
	int found;		   /* O_PATH of that name, or -1 if there is nothing by it */
	char *rest;		   /* of the path, after that name */
	unsigned symlinks;
	ARRAY(struct others_link) others;
};

static void walk_deinit(struct walk *walk)
{
	array_for_each(link, &walk->others) {
		cleanup_close(&link->folder);
		free(link->name);
	}
	array_deinit(&walk->others);
	cleanup_close(&walk->found);
	free(walk->rest);
}

void write_place_deinit(struct write_place *place)
{
	cleanup_close(&place->folder);
	free(TAKE_PTR(place->name));
}

static int fail(int code, struct error *err)
{
	error_set(err, "%s", strerror(code));
	if (err)
		err->code = code;
	return -1;
}

static int open_folder(int from, const char *name)
{
	return openat(from, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Moves `folder` to its parent. Fails at the root. */
static bool go_up(int *folder)
{
	AUTO_CLOSE int child = take_fd(folder);

	*folder = open_folder(child, "..");
	return *folder >= 0 && !file_is_same(child, *folder);
}

static bool is_within(int inner, int outer)
{
	AUTO_CLOSE int at = open_folder(inner, ".");

	while (!file_is_same(at, outer))
		if (!go_up(&at))
			return false;
	return true;
}

/* The user made the link, so they can enter the folders that hold it. Others are checked. */
static bool may_reach(const struct others_link *link, int folder)
{
	AUTO_CLOSE int at = open_folder(folder, ".");

	while (!is_within(link->folder, at)) {
		if (!other_user_may(link->user, at, X_OK))
			return false;
		if (!go_up(&at))
			return at >= 0;
	}
	return true;
}

static bool may_write(const struct others_link *link, const struct walk *walk)
{
	const struct write_place *place = walk->place;
	struct stat folder;

	if (!may_reach(link, place->folder) || fstat(place->folder, &folder) < 0)
		return false;
	if (place->exists && other_user_may(link->user, walk->found, W_OK))
		return true;
	/* Whoever can write in a folder can replace its files, unless it is sticky as /tmp is. */
	if (place->exists &&
	    (!S_ISREG(place->status.st_mode) || place->nameless || (folder.st_mode & S_ISVTX)))
		return false;
	return other_user_may(link->user, place->folder, W_OK | X_OK);
}

static int check_others_links(const struct walk *walk, struct error *err)
{
	array_for_each(link, &walk->others)
		if (!may_write(link, walk))
			return error_set(
				err,
				"the symlink '%s' belongs to user %u, who could not write "
				"where it leads; if you mean that place, give its own path",
				link->name, link->user);
	return 0;
}

static bool is_in_proc(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static void note_link_owner(struct walk *walk)
{
	struct write_place *place = walk->place;
	uid_t user = place->status.st_uid;
	struct stat folder;

	if (geteuid() != 0)
		return;
	if (fstat(place->folder, &folder) == 0) {
		/*
		 * /proc/self is the kernel's, though in a user namespace it seems to be nobody's.
		 */
		if (folder.st_ino == PROC_ROOT_INODE && is_in_proc(place->folder))
			return;
		/* A folder's owner may have brought one of root's symlinks there by a hard link. */
		if (user == 0 && place->status.st_nlink > 1)
			user = folder.st_uid;
	}
	/* In a container, an owner from outside it, such as the host's root, is above us. */
	if (user == 0 || !other_user_is_mapped(user))
		return;
	array_push(&walk->others, (struct others_link){ user, open_folder(place->folder, "."),
							xstrdup(place->name) });
	place->through_others_link = true;
}

static int look(struct walk *walk, int flags)
{
	struct write_place *place = walk->place;

	cleanup_close(&walk->found);
	walk->found = openat(place->folder, place->name, O_PATH | O_CLOEXEC | flags);
	place->exists = walk->found >= 0;
	if (!place->exists)
		return errno == ENOENT ? 0 : -1;
	return fstat(walk->found, &place->status);
}

static bool is_at_end(const struct walk *walk)
{
	return !walk->rest[strspn(walk->rest, "/")];
}

/* Takes the next name off the path. A path of slashes alone gives ".". */
static int step(struct walk *walk)
{
	struct write_place *place = walk->place;
	AUTO_FREE char *path = TAKE_PTR(walk->rest);
	const char *name = path + strspn(path, "/");
	size_t length = strcspn(name, "/");

	free(place->name);
	place->name = length ? xstrndup(name, length) : xstrdup(".");
	place->nameless = false;
	walk->rest = xstrdup(name + length);
	return look(walk, O_NOFOLLOW);
}

/* Returns 1 if the link's text now starts the rest of the path, or 0 if the kernel followed it. */
static int follow(struct walk *walk)
{
	struct write_place *place = walk->place;
	char text[PATH_MAX] = "";
	AUTO_FREE char *rest = NULL;

	if (++walk->symlinks > MAX_SYMLINKS) {
		errno = ELOOP;
		return -1;
	}
	note_link_owner(walk);
	if (readlinkat(walk->found, "", text, sizeof(text) - 1) < 0)
		return -1;
	/* The text of a link such as /proc/PID/root or /proc/PID/fd/N is only a description. */
	if (is_in_proc(walk->found)) {
		AUTO_CLOSE int named = openat(place->folder, text, O_PATH | O_CLOEXEC);

		if (look(walk, 0) < 0)
			return -1;
		place->nameless = !is_at_end(walk) || !file_is_same(named, walk->found);
		if (place->nameless)
			return 0;
	}
	if (text[0] == '/') {
		cleanup_close(&place->folder);
		place->folder = open_folder(AT_FDCWD, "/");
	}
	rest = walk->rest;
	walk->rest = xasprintf("%s%s", text, rest);
	return 1;
}

static int make_folder(struct walk *walk, mode_t mode, struct error *err)
{
	const struct write_place *place = walk->place;

	if (check_others_links(walk, err) < 0)
		return -1;
	if ((mkdirat(place->folder, place->name, is_at_end(walk) ? mode : PARENT_MODE) < 0 &&
	     errno != EEXIST) ||
	    look(walk, O_NOFOLLOW) < 0)
		return fail(errno, err);
	return 0;
}

/* With a `folder_mode`, each name that is missing is made a folder. */
static int walk_path(struct walk *walk, const char *path, mode_t folder_mode, struct error *err)
{
	struct write_place *place = walk->place;

	walk->rest = xstrdup(path);
	place->folder = open_folder(AT_FDCWD, path[0] == '/' ? "/" : ".");
	if (place->folder < 0)
		return fail(errno, err);
	for (;;) {
		int followed = 0;

		if (step(walk) < 0)
			return fail(errno, err);
		if (!place->exists && folder_mode && make_folder(walk, folder_mode, err) < 0)
			return -1;
		if (place->exists && S_ISLNK(place->status.st_mode) &&
		    (followed = follow(walk)) < 0)
			return fail(errno, err);
		if (followed)
			continue;
		if (*walk->rest && !(place->exists && S_ISDIR(place->status.st_mode)))
			return fail(place->exists ? ENOTDIR : ENOENT, err);
		if (is_at_end(walk))
			break;
		cleanup_close(&place->folder);
		place->folder = take_fd(&walk->found);
	}
	if (check_others_links(walk, err) < 0)
		return -1;
	/* The kernel has rules of its own for following links, such as fs.protected_symlinks. */
	if (walk->symlinks && faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) < 0 && errno == EACCES)
		return fail(errno, err);
	return 0;
}

int write_path_find(const char *path, struct write_place *place, struct error *err)
{
	AUTO(walk_deinit) struct walk walk = { .place = place, .found = -1 };

	*place = WRITE_PLACE_NONE;
	return walk_path(&walk, path, 0, err);
}

int write_path_folder(const char *path, mode_t mode, struct error *err)
{
	AUTO(write_place_deinit) struct write_place place = WRITE_PLACE_NONE;
	AUTO(walk_deinit) struct walk walk = { .place = &place, .found = -1 };
	int folder;

	if (walk_path(&walk, path, mode, err) < 0)
		return -1;
	if (!place.exists)
		return fail(ENOENT, err);
	folder = openat(walk.found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 ? fail(errno, err) : folder;
}

static bool may_be_others_hard_link(const struct write_place *place)
{
	struct stat folder;

	if (geteuid() != 0 || S_ISDIR(place->status.st_mode) || place->status.st_nlink < 2)
		return false;
	if (fstat(place->folder, &folder) < 0 || (folder.st_mode & (S_IWGRP | S_IWOTH)))
		return true;
	return folder.st_uid != 0 && folder.st_uid != place->status.st_uid;
}

int write_place_open(const struct write_place *place, int flags, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	struct stat opened;

	if (may_be_others_hard_link(place))
		return error_set(err, "it is a hard link, in a folder that another user can write "
				      "to; remove it, or write somewhere else");
	fd = openat(place->folder, place->name,
		    flags | O_NOCTTY | O_CLOEXEC | (place->nameless ? 0 : O_NOFOLLOW));
	if (fd < 0 || fstat(fd, &opened) < 0)
		return fail(errno, err);
	if (!file_same_inode(&opened, &place->status))
		return error_set(err, "another file has taken its name");
	return take_fd(&fd);
}
