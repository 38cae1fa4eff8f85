/* names_loader MS ROUNDS LIBRARY...: in turn loads each library, runs it for MS, and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

#include "workload.h"

FRAME static void use(const char *path, double ms)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*run)(double) = library ? (void (*)(double))dlsym(library, "run") : NULL;

	if (!run)
		exit(1);
	fprintf(stderr, "loaded at %p\n", (void *)run);
	run(ms);
	dlclose(library);
}

/* Two callers, so that a stack shows which library its leaf should be in. */
FRAME static void use_odd(const char *path, double ms)
{
	use(path, ms);
	KEEP_FRAME();
}

FRAME static void use_even(const char *path, double ms)
{
	use(path, ms);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	for (int round = 0; round < (int)argument(argc, argv, 2, 1); round++)
		for (int i = 3; i < argc; i++)
			(i % 2 ? use_odd : use_even)(argv[i], argument(argc, argv, 1, 0));
	return 0;
}
