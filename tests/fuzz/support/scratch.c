#include "scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type,
		      UNUSED struct FTW *position)
{
	return remove(path);
}

static void remove_all(void)
{
	nftw(scratch_top(), remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_top(void)
{
	static char top[] = "/tmp/bpfflame-fuzz-XXXXXX";
	static bool made;

	if (!made && (!mkdtemp(top) || atexit(remove_all)))
		abort();
	made = true;
	return top;
}

char *scratch_prepare(const char *path)
{
	char *whole = xasprintf("%s%s", scratch_top(), path);

	for (char *slash = whole + strlen(scratch_top()); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(whole, 0700);
		*slash = '/';
	}
	return whole;
}

int scratch_create(const char *path)
{
	AUTO_FREE char *whole = scratch_prepare(path);
	int fd = open(whole, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		abort();
	return fd;
}
