#include "elf/debug_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

#define SYSTEM_DIR "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (UINT64_C(2) << 30)

enum {
	MAX_KERNEL_NOTES = 64 << 10
};

struct hunt {
	const struct debug_search *search;
	const char *owner; /* for messages */
	const char *build_id;
	uint32_t checksum;		/* counts where the build ID is empty */
	const char *useful_sections[2]; /* the file must have one of these */
	struct elf_layout *found;
	char *refused; /* the path of the first file that did not match */
};

static bool checksum_matches(const struct binary *binary, uint32_t expected)
{
	const size_t step = 256 << 10;
	AUTO_FREE uint8_t *buffer = xmalloc(step);
	uint64_t size = binary_size(binary);
	uLong checksum = 0;

	for (uint64_t at = 0; at < size; at += step) {
		size_t length = MIN(size - at, step);

		if (size > MAX_CHECKSUMMED_SIZE || !binary_read(binary, at, buffer, length))
			return false;
		checksum = crc32(checksum, buffer, length);
	}
	return checksum == expected;
}

static bool is_useful(const struct hunt *hunt, const struct elf_layout *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(hunt->useful_sections); i++)
		if (hunt->useful_sections[i] && elf_find_section(layout, hunt->useful_sections[i]))
			return true;
	return false;
}

/* Takes `candidate`, which may be NULL. */
static void consider(struct hunt *hunt, struct binary *candidate)
{
	AUTO_PTR(binary) struct binary *binary = candidate;
	AUTO_PTR(elf_layout) struct elf_layout *layout = binary ? elf_layout_create(binary) : NULL;

	if (!layout || !is_useful(hunt, layout))
		return;
	if (strcmp(layout->build_id, hunt->build_id) != 0 ||
	    (!*hunt->build_id && !checksum_matches(binary, hunt->checksum))) {
		if (!hunt->refused)
			hunt->refused = xstrdup(binary_path(binary));
		return;
	}
	log_debug(hunt->search->log, "debug file for %s: %s", hunt->owner, binary_path(binary));
	layout->owns_descriptor = !binary_shed_fd(binary);
	hunt->found = TAKE_PTR(layout);
}

PRINTF_LIKE(3, 4)
static void try_path(struct hunt *hunt, struct root *root, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int length, fd;

	if (hunt->found)
		return;
	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = length < (int)sizeof(path) ? root_open_file(root, path, 0) : -1;
	if (fd >= 0)
		consider(hunt, binary_from_fd(fd, path, root));
}

static void try_build_id(struct hunt *hunt, struct root *root)
{
	const char *id = hunt->build_id;

	if (!*id)
		return;
	for (size_t i = 0; i < hunt->search->dir_count; i++) {
		try_path(hunt, NULL, "%s/.build-id/%.2s/%s.debug", hunt->search->dirs[i], id,
			 id + 2);
		try_path(hunt, NULL, "%s/%s/debuginfo", hunt->search->dirs[i], id);
	}
	if (root)
		try_path(hunt, root, SYSTEM_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
	try_path(hunt, NULL, SYSTEM_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

static struct elf_layout *finish(struct hunt *hunt)
{
	if (!hunt->found && *hunt->build_id && hunt->search->debuginfod)
		consider(hunt, debuginfod_fetch(hunt->search->debuginfod, hunt->build_id));
	if (!hunt->found && hunt->refused)
		log_warning(hunt->search->log, "ignoring %s: its %s is not that of %s",
			    hunt->refused, *hunt->build_id ? "build ID" : "checksum", hunt->owner);
	free(hunt->refused);
	return hunt->found;
}

static struct cursor read_link_section(const struct elf_layout *layout, const char *name,
				       char buffer[PATH_MAX])
{
	const struct elf_section *section = elf_find_section(layout, name);
	size_t size = section ? MIN(section->size, PATH_MAX) : 0;
	bool found = section && binary_read(layout->binary, section->offset, buffer, size);

	return cursor_over(found ? buffer : NULL, size);
}

static char *folder_of(const char *path)
{
	const char *name = text_basename(path);

	return name == path ? xstrdup(".") : xstrndup(path, name - path - 1);
}

/* A stranger's path may be joined to one of our folders only if it stays inside. */
static bool stays_inside(const char *path)
{
	return !strstr(path, "/../") && !text_ends_with(path, "/..");
}

static void try_debuglink(struct hunt *hunt, const struct elf_layout *layout)
{
	struct root *root = binary_root(layout->binary);
	AUTO_FREE char *folder = folder_of(binary_path(layout->binary));
	char buffer[PATH_MAX];
	struct cursor in = read_link_section(layout, ".gnu_debuglink", buffer);
	const char *name = cursor_string(&in);

	cursor_bytes(&in, -in.at % 4);
	hunt->checksum = cursor_u32(&in);
	if (in.failed || strchr(name, '/'))
		return;
	for (size_t i = 0; i < hunt->search->dir_count; i++) {
		try_path(hunt, NULL, "%s/%s", hunt->search->dirs[i], name);
		if (folder[0] == '/' && stays_inside(folder))
			try_path(hunt, NULL, "%s%s/%s", hunt->search->dirs[i], folder, name);
	}
	try_path(hunt, root, "%s/%s", folder, name);
	try_path(hunt, root, "%s/.debug/%s", folder, name);
	try_path(hunt, root, SYSTEM_DIR "%s/%s", folder, name);
}

struct elf_layout *debug_file_find(const struct elf_layout *layout,
				   const struct debug_search *search)
{
	const char *path = binary_path(layout->binary);
	struct hunt hunt = {
		.search = search,
		.owner = path,
		.build_id = layout->build_id,
		.useful_sections = { ".debug_info", elf_find_section(layout, ".symtab")
							    ? ".debug_frame"
							    : ".symtab" },
	};

	try_build_id(&hunt, binary_root(layout->binary));
	try_debuglink(&hunt, layout);
	/* The unstripped build, or its debug file, simply dropped into a folder. */
	for (size_t i = 0; i < search->dir_count && *layout->build_id; i++) {
		try_path(&hunt, NULL, "%s/%s.debug", search->dirs[i], text_basename(path));
		try_path(&hunt, NULL, "%s/%s", search->dirs[i], text_basename(path));
	}
	return finish(&hunt);
}

struct elf_layout *debug_file_find_shared(const struct elf_layout *debug,
					  const struct debug_search *search)
{
	char build_id[ELF_BUILD_ID_SIZE];
	struct hunt hunt = {
		.search = search,
		.owner = binary_path(debug->binary),
		.build_id = build_id,
		.useful_sections = { ".debug_info", ".debug_str" },
	};
	struct root *root = binary_root(debug->binary);
	AUTO_FREE char *folder = folder_of(hunt.owner);
	char buffer[PATH_MAX];
	struct cursor in = read_link_section(debug, ".gnu_debugaltlink", buffer);
	const char *path = cursor_string(&in);

	if (!elf_format_build_id(in.data + in.at, cursor_left(&in), build_id))
		return NULL;
	try_build_id(&hunt, root);
	for (size_t i = 0; i < search->dir_count; i++) {
		if (text_starts_with(path, SYSTEM_DIR "/") && stays_inside(path))
			try_path(&hunt, NULL, "%s%s", search->dirs[i], path + strlen(SYSTEM_DIR));
		try_path(&hunt, NULL, "%s/%s", search->dirs[i], text_basename(path));
	}
	if (path[0] == '/')
		try_path(&hunt, root, "%s", path);
	else
		try_path(&hunt, root, "%s/%s", folder, path);
	return finish(&hunt);
}

struct elf_layout *debug_file_find_kernel(const struct debug_search *search)
{
	char build_id[ELF_BUILD_ID_SIZE];
	struct hunt hunt = {
		.search = search,
		.owner = "the running kernel",
		.build_id = build_id,
		.useful_sections = { ".debug_info" },
	};
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	AUTO_FREE char *notes = fd < 0 ? NULL : file_read_fd(fd, MAX_KERNEL_NOTES, &size);
	struct utsname system;

	if (!elf_notes_build_id(notes, size, 4, build_id) || uname(&system) < 0)
		return NULL;
	try_build_id(&hunt, NULL);
	for (size_t i = 0; i < search->dir_count; i++) {
		try_path(&hunt, NULL, "%s/vmlinux", search->dirs[i]);
		try_path(&hunt, NULL, "%s/vmlinux-%s", search->dirs[i], system.release);
		try_path(&hunt, NULL, "%s/boot/vmlinux-%s", search->dirs[i], system.release);
	}
	try_path(&hunt, NULL, SYSTEM_DIR "/boot/vmlinux-%s", system.release);
	try_path(&hunt, NULL, SYSTEM_DIR "/lib/modules/%s/vmlinux", system.release);
	try_path(&hunt, NULL, "/lib/modules/%s/build/vmlinux", system.release);
	try_path(&hunt, NULL, "/boot/vmlinux-%s", system.release);
	return finish(&hunt);
}
