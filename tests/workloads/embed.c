/* embed LIBPYTHON ARGUMENT...: computes for a while, and only then loads Python and runs it. */
#include <dlfcn.h>
#include <stdio.h>

#include "workload.h"

int main(int argc, char **argv)
{
	int (*python_main)(int, char **);
	void *library;

	BURN_MS(100);
	library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	python_main = library ? (int (*)(int, char **))dlsym(library, "Py_BytesMain") : NULL;
	if (!python_main) {
		fprintf(stderr, "embed: cannot load Python\n");
		return 1;
	}
	return python_main(argc - 1, argv + 1);
}
