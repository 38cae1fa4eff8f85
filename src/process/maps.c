#include "process/maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/memory_bound.h"
#include "base/text.h"
#include "base/writer.h"
#include "process/maps_query.h"
#include "process/status.h"

#define DELETED_MARK " (deleted)"

enum {
	READ_SIZE = 8 << 10,
	ALWAYS_READ = 256 << 10,
};

/* Reads a number, and steps over the one character that follows it. */
static uint64_t next_number(char **rest, int base)
{
	uint64_t number = strtoull(*rest, rest, base);

	*rest += **rest != '\0';
	return number;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *rest, struct code_range *range, bool *is_code)
{
	unsigned major;

	range->start = next_number(&rest, 16);
	range->end = next_number(&rest, 16);
	if (strnlen(rest, 5) < 5 || range->start >= range->end)
		return false;
	*is_code = rest[2] == 'x';
	rest += 5;
	range->offset = next_number(&rest, 16);
	major = next_number(&rest, 16);
	range->device = makedev(major, next_number(&rest, 16));
	range->inode = next_number(&rest, 10);
	range->path = rest + strspn(rest, " ");
	return true;
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(path, prefixes[i]))
			return true;
	}
	return !*path;
}

/* A copy in huge pages may be in a deleted file. */
static bool may_be_copy(const char *path)
{
	return is_anonymous(path) || text_ends_with(path, DELETED_MARK);
}

/* Such a copy may leave a gap beside it. */
static void note_if_suspect(struct code_ranges *ranges, const struct code_range *copy,
			    const struct code_range *neighbour)
{
	enum {
		MAX_GAP = 2 << 20
	};
	uint64_t gap = MAX(copy->start, neighbour->start) - MIN(copy->end, neighbour->end);

	if (gap <= MAX_GAP && neighbour->inode && neighbour->inode != copy->inode &&
	    !code_range_is_anonymous(neighbour) && may_be_copy(copy->path))
		array_push(&ranges->suspects, (struct suspect_range){ *copy, *neighbour });
}

void code_ranges_parse(struct code_ranges *ranges, char *text)
{
	struct code_range before = { .path = "" };
	bool is_code, follows_code = false;
	char *line;

	ranges->text = text;
	while ((line = strsep(&text, "\n"))) {
		struct code_range range = { 0 };

		if (!parse_line(line, &range, &is_code))
			continue;
		if (follows_code)
			note_if_suspect(ranges, &before, &range);
		if (is_code) {
			note_if_suspect(ranges, &range, &before);
			array_push(&ranges->ranges, range);
		}
		before = range;
		follows_code = is_code;
	}
}

/*
 * The text of /proc's list. If there is no room for all of it, the later lines are left out. Twice
 * the text is asked for, since parsing it takes about as much again.
 */
static char *read_list(int fd)
{
	AUTO(writer_deinit) struct writer text = { 0 };
	ssize_t got;

	while ((got = read(fd, writer_reserve(&text, READ_SIZE), READ_SIZE)) > 0) {
		text.len += got;
		if (text.len < ALWAYS_READ || memory_admit(MEMORY_FILE_READS, 2 * text.len))
			continue;
		while (text.len && text.data[text.len - 1] != '\n')
			text.len--;
		break;
	}
	if (got < 0)
		return NULL;
	writer_text(&text);
	return TAKE_PTR(text.data);
}

static bool read_through(struct code_ranges *ranges, pid_t pid, pid_t tid)
{
	/* The kernel makes an inode for each part of the path, so the shorter one is cheaper. */
	AUTO_FREE char *path = pid == tid ? xasprintf("/proc/%d/maps", pid)
					  : xasprintf("/proc/%d/task/%d/maps", pid, tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *text = NULL;

	if (fd < 0)
		return false;
	text = maps_query_code(fd, may_be_copy) ?: read_list(fd);
	if (!text || !*text)
		return false;
	code_ranges_parse(ranges, TAKE_PTR(text));
	ranges->tid = tid;
	return true;
}

bool code_ranges_read(struct code_ranges *ranges, pid_t pid, pid_t tid)
{
	AUTO_ARRAY pid_list threads = { 0 };

	if (read_through(ranges, pid, tid))
		return true;
	/* A main thread that has exited shows no mappings, though the process lives on. */
	task_list_threads(pid, &threads);
	array_for_each(thread, &threads) {
		if (read_through(ranges, pid, *thread))
			return true;
	}
	return false;
}

void code_ranges_deinit(struct code_ranges *ranges)
{
	free(ranges->text);
	array_deinit(&ranges->ranges);
	array_deinit(&ranges->suspects);
}

char *code_range_file_path(const struct code_range *range)
{
	const char *path = range->path;

	return xstrndup(path,
			strlen(path) -
				(text_ends_with(path, DELETED_MARK) ? strlen(DELETED_MARK) : 0));
}

bool code_range_is_anonymous(const struct code_range *range)
{
	return is_anonymous(range->path);
}
