/*
 * demo [MS]: something to look at. It makes up an access log, and indexes and archives it with
 * the system's libraries, which have no frame pointers.
 */
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "workload.h"

enum {
	RECORDS = 4000,
	LINE_SIZE = 96
};

struct record {
	char line[LINE_SIZE];
	const char *path;
	double seconds;
	int is_api;
};

FRAME static void format_line(struct record *record)
{
	static const char *const paths[] = { "api/users", "api/orders", "static/app", "health" };

	snprintf(record->line, LINE_SIZE, "GET /%s/%ld %d %.6f\n", paths[random() % 4],
		 random() % 9000, random() % 20 ? 200 : 503, (double)random() / 1e9);
}

FRAME static void generate_log(struct record *records)
{
	for (int i = 0; i < RECORDS; i++)
		format_line(&records[i]);
}

FRAME static void parse_fields(struct record *record)
{
	record->path = strchr(record->line, '/');
	record->seconds = strtod(strrchr(record->line, ' '), NULL);
}

FRAME static void match_route(struct record *record, const regex_t *route)
{
	regmatch_t parts[3];

	record->is_api = regexec(route, record->path, 3, parts, 0) == 0;
}

FRAME static int compare_paths(const void *a, const void *b)
{
	return strverscmp(((const struct record *)a)->line, ((const struct record *)b)->line);
}

FRAME static void build_index(struct record *records, const regex_t *route)
{
	for (int i = 0; i < RECORDS; i++) {
		parse_fields(&records[i]);
		match_route(&records[i], route);
	}
	qsort(records, RECORDS, sizeof(*records), compare_paths);
	KEEP_FRAME();
}

FRAME static void write_lines(int fd, const struct record *records)
{
	for (int i = 0; i < RECORDS; i++) {
		if (write(fd, records[i].line, LINE_SIZE) < 0)
			exit(1);
	}
}

FRAME static void compress_log(const struct record *records)
{
	static Bytef packed[RECORDS * sizeof(*records)];
	uLongf size = sizeof(packed);

	compress2(packed, &size, (const Bytef *)records, RECORDS * sizeof(*records) / 2, 1);
}

FRAME static void archive_log(const struct record *records)
{
	int fd = memfd_create("log", 0);

	write_lines(fd, records);
	compress_log(records);
	close(fd);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	static struct record records[RECORDS];
	double until = argument(argc, argv, 1, 3000);
	regex_t route;

	if (regcomp(&route, "^/api/([a-z]+)/([0-9]+)", REG_EXTENDED) != 0)
		return 1;
	while (thread_ms() < until) {
		generate_log(records);
		build_index(records, &route);
		archive_log(records);
	}
	regfree(&route);
	return 0;
}
