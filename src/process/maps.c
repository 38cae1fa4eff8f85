#include "process/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "process/status.h"

/* Reads a number, and steps over the one character that follows it. */
static uint64_t next_number(char **rest, int base)
{
	uint64_t number = strtoull(*rest, rest, base);

	*rest += **rest != '\0';
	return number;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *rest, struct code_range *range)
{
	unsigned major;

	range->start = next_number(&rest, 16);
	range->end = next_number(&rest, 16);
	if (strnlen(rest, 5) < 5 || rest[2] != 'x' || range->start >= range->end)
		return false;
	rest += 5;
	range->offset = next_number(&rest, 16);
	major = next_number(&rest, 16);
	range->device = makedev(major, next_number(&rest, 16));
	range->inode = next_number(&rest, 10);
	range->path = rest + strspn(rest, " ");
	return true;
}

void code_ranges_parse(struct code_ranges *ranges, char *text)
{
	char *line;

	ranges->text = text;
	while ((line = strsep(&text, "\n"))) {
		struct code_range range = { 0 };

		if (parse_line(line, &range))
			array_push(&ranges->ranges, range);
	}
}

static bool read_through(struct code_ranges *ranges, pid_t pid, pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/task/%d/maps", pid, tid);

	if (!text || !*text)
		return false;
	ranges->tid = tid;
	code_ranges_parse(ranges, TAKE_PTR(text));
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
}

char *code_range_file_path(const struct code_range *range)
{
	static const char mark[] = " (deleted)";
	const char *path = range->path;

	return xstrndup(path, strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0));
}
