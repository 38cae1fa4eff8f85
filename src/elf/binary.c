#include "elf/binary.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/writer.h"

struct binary {
	atomic_uint refs;
	atomic_bool retired;
	uint64_t id;
	int fd;
	void *pin; /* in place of `fd`: a mapping that is never touched */
	char *path;
	struct root *root;
	off_t size;
	struct timespec modified;
};

struct binary *binary_missing(const char *path)
{
	static atomic_uint_fast64_t last_id;
	struct binary *binary = xmalloc(sizeof(*binary));

	*binary = (struct binary){ .refs = 1, .id = ++last_id, .fd = -1, .path = xstrdup(path) };
	return binary;
}

struct binary *binary_from_fd(int fd, const char *path, struct root *root)
{
	struct binary *binary = binary_missing(path);
	struct stat status;

	if (fstat(fd, &status) < 0) {
		close(fd);
		return binary;
	}
	binary->fd = fd;
	binary->root = root_ref(root);
	binary->size = status.st_size;
	binary->modified = status.st_mtim;
	return binary;
}

struct binary *binary_from_path(const char *path)
{
	AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC);
	int fd = path_fd < 0 ? -1 : file_reopen_regular(path_fd);

	return fd < 0 ? NULL : binary_from_fd(fd, path, NULL);
}

struct binary *binary_from_memory(const void *image, size_t size, const char *name)
{
	AUTO_CLOSE int fd = memfd_create("bpfflame", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, image, size) < 0)
		return NULL;
	return binary_from_fd(take_fd(&fd), name, NULL);
}

struct binary *binary_ref(struct binary *binary)
{
	if (binary)
		binary->refs++;
	return binary;
}

void binary_unref(struct binary *binary)
{
	if (!binary || --binary->refs)
		return;
	cleanup_close(&binary->fd);
	if (binary->pin)
		munmap(binary->pin, getpagesize());
	root_unref(binary->root);
	free(binary->path);
	free(binary);
}

uint64_t binary_id(const struct binary *binary)
{
	return binary->id;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

struct root *binary_root(const struct binary *binary)
{
	return binary->root;
}

uint64_t binary_size(const struct binary *binary)
{
	return binary->size;
}

bool binary_is_missing(const struct binary *binary)
{
	return binary->fd < 0 && !binary->pin;
}

static int open_pin(const void *pin)
{
	uintptr_t start = (uintptr_t)pin;
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", start, start + getpagesize());
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int binary_open(const struct binary *binary)
{
	return binary->pin ? open_pin(binary->pin) : fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
}

bool binary_shed_fd(struct binary *binary)
{
	void *pin = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE, binary->fd, 0);
	AUTO_CLOSE int reopened = -1;

	if (pin == MAP_FAILED)
		return false;
	/* map_files needs CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN. */
	reopened = open_pin(pin);
	if (reopened < 0) {
		munmap(pin, getpagesize());
		return false;
	}
	binary->pin = pin;
	cleanup_close(&binary->fd);
	return true;
}

static bool same_version(const struct binary *binary, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_size == binary->size &&
	       status.st_mtim.tv_sec == binary->modified.tv_sec &&
	       status.st_mtim.tv_nsec == binary->modified.tv_nsec;
}

bool binary_read(const struct binary *binary, uint64_t offset, void *buffer, size_t size)
{
	AUTO_CLOSE int reopened = binary->pin ? open_pin(binary->pin) : -1;
	int fd = binary->pin ? reopened : binary->fd;

	return fd >= 0 && file_read_at(fd, offset, buffer, size) && same_version(binary, fd);
}

bool binary_unchanged(const struct binary *binary)
{
	return binary_read(binary, 0, NULL, 0);
}

void binary_retire(struct binary *binary)
{
	binary->retired = true;
}

bool binary_is_retired(const struct binary *binary)
{
	return binary->retired;
}
