#include "process/maps_query.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/writer.h"

/* The kernel's struct procmap_query, which older headers lack. */
struct query {
	uint64_t size, flags, address;
	uint64_t start, end, permissions, page_size, offset, inode;
	uint32_t major, minor;
	uint32_t name_size, build_id_size;
	uint64_t name, build_id;
};

#define QUERY_REQUEST _IOWR('f', 17, struct query)

enum {
	ONLY_EXECUTABLE = 0x04,
	AT_OR_AFTER = 0x10,
	MAX_MAPPINGS = 512,
};

/* Old x86-64 programs read the clock through this page. A query never tells of it. */
static void add_vsyscall(UNUSED struct writer *text)
{
#ifdef __x86_64__
	writer_string(text, "ffffffffff600000-ffffffffff601000 --xp 0 0:0 0 [vsyscall]\n");
#endif
}

char *maps_query_code(int fd, bool (*needs_neighbours)(const char *path))
{
	AUTO(writer_deinit) struct writer text = { 0 };
	uint64_t address = 0;

	for (int count = 0; count < MAX_MAPPINGS; count++) {
		char name[PATH_MAX];
		struct query query = { sizeof(query), ONLY_EXECUTABLE | AT_OR_AFTER, address,
				       .name_size = sizeof(name), .name = (uintptr_t)name };

		name[0] = '\0';
		if (ioctl(fd, QUERY_REQUEST, &query) < 0) {
			if (errno != ENOENT || !count)
				return NULL;
			add_vsyscall(&text);
			writer_text(&text);
			return TAKE_PTR(text.data);
		}
		/* The file has an escape for a newline. */
		if (strchr(name, '\n') || needs_neighbours(name))
			return NULL;
		writer_printf(&text,
			      "%" PRIx64 "-%" PRIx64 " --xp %" PRIx64 " %x:%x %" PRIu64 " %s\n",
			      query.start, query.end, query.offset, query.major, query.minor,
			      query.inode, name);
		address = query.end;
	}
	return NULL;
}
