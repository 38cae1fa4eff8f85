#include "tree.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "unit.h"

int tree_setup(void **state)
{
	char pattern[] = "/tmp/bpfflame-test-XXXXXX";

	*state = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
	return *state ? 0 : -1;
}

int tree_teardown(void **state)
{
	tree_remove(*state, "");
	free(*state);
	return 0;
}

uint64_t tree_folder(const char *top, const char *path)
{
	AUTO_FREE char *whole = xasprintf("%s%s/", top, path);
	struct stat status;

	for (char *slash = strchr(whole + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		assert_true(mkdir(whole, 0755) == 0 || errno == EEXIST);
		*slash = '/';
	}
	assert_int_equal(stat(whole, &status), 0);
	return status.st_ino;
}

void tree_file(const char *top, const char *path, const char *content)
{
	AUTO_FREE char *parent = xstrndup(path, strrchr(path, '/') - path);
	AUTO_FREE char *whole = xasprintf("%s%s", top, path);
	FILE *file;

	tree_folder(top, parent);
	file = fopen(whole, "w");
	assert_non_null(file);
	fputs(content, file);
	assert_int_equal(fclose(file), 0);
}

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type,
		      UNUSED struct FTW *position)
{
	return remove(path);
}

void tree_remove(const char *top, const char *path)
{
	AUTO_FREE char *whole = xasprintf("%s%s", top, path);

	assert_int_equal(nftw(whole, remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
}

bool tree_has(const char *top, const char *path)
{
	AUTO_FREE char *whole = xasprintf("%s%s", top, path);
	struct stat status;

	return lstat(whole, &status) == 0;
}
