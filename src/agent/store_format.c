#include "agent/store_format.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

enum {
	MAX_FILE_BYTES = 1 << 30
};

/* Past these a time in nanoseconds would not fit 63 bits. */
#define MAX_START_MS UINT64_C(8000000000000)
#define MAX_DURATION_MS UINT64_C(1000000000000)

struct store_name store_entry_name(struct store_entry entry)
{
	time_t seconds = (time_t)(entry.start_ms / 1000);
	struct store_name name;
	struct tm utc;
	size_t length =
		strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));

	snprintf(name.text + length, sizeof(name.text) - length,
		 ".%03uZ-%" PRIu64 "ms" STORE_EXTENSION, (unsigned)(entry.start_ms % 1000),
		 entry.duration_ms);
	return name;
}

bool store_entry_parse(const char *name, struct store_entry *entry)
{
	struct tm utc = { 0 };
	const char *rest = strptime(name, "%Y%m%dT%H%M%S.", &utc);
	char *end;

	if (!rest)
		return false;
	entry->start_ms = (uint64_t)timegm(&utc) * 1000 + strtoull(rest, &end, 10);
	if (!text_starts_with(end, "Z-"))
		return false;
	entry->duration_ms = strtoull(end + strlen("Z-"), NULL, 10);
	return entry->start_ms <= MAX_START_MS && entry->duration_ms <= MAX_DURATION_MS &&
	       strcmp(store_entry_name(*entry).text, name) == 0;
}

int store_entry_compare(const void *left, const void *right)
{
	const struct store_entry *a = left, *b = right;

	return a->start_ms != b->start_ms ? COMPARE(a->start_ms, b->start_ms)
					  : COMPARE(a->duration_ms, b->duration_ms);
}

char *store_read_file(int folder, const char *name, size_t *size)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return NULL;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return NULL;
	}
	return file_read_fd(fd, MAX_FILE_BYTES, size);
}

int store_check_version(int folder, const char *path, struct error *err)
{
	AUTO_FREE char *text = store_read_file(folder, STORE_VERSION_FILE, NULL);

	if (!text && errno != ENOENT)
		return error_errno(err, errno, "cannot read %s/" STORE_VERSION_FILE, path);
	/* It is empty if the disk was full, or the agent was killed, as the store was made. */
	if (!text || !*text || text_starts_with(text, STORE_VERSION_TEXT))
		return 0;
	return error_set(err,
			 "%s is marked '%.*s', and this release knows only version 1; upgrade "
			 "bpfflame",
			 path, (int)MIN(strcspn(text, "\n"), 40), text);
}

int store_list(int folder, const char *path, store_visitor *visit, void *context, struct error *err)
{
	AUTO_CLOSE int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *found;
	int failure;

	if (!stream)
		return error_errno(err, errno, "cannot list %s", path);
	take_fd(&fd);
	for (errno = 0; (found = readdir(stream)); errno = 0) {
		struct store_entry entry;

		visit(context, found->d_name,
		      store_entry_parse(found->d_name, &entry) ? &entry : NULL);
	}
	failure = errno;
	closedir(stream);
	return failure ? error_errno(err, failure, "cannot list %s", path) : 0;
}
