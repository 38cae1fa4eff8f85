#include "base/dynlib.h"

#include <dlfcn.h>
#include <string.h>

#ifdef STATIC_BUILD

int dynlib_load(UNUSED const char *soname, const struct dynlib_symbol *symbols, size_t count,
		UNUSED struct error *err)
{
	for (size_t i = 0; i < count; i++)
		memcpy(symbols[i].pointer, &symbols[i].linked, sizeof(void *));
	return 0;
}

#else

int dynlib_load(const char *soname, const struct dynlib_symbol *symbols, size_t count,
		struct error *err)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return error_set(err, "cannot load %s; install the package that has it", dlerror());
	for (size_t i = 0; i < count; i++) {
		void *address = dlsym(library, symbols[i].name);

		if (!address)
			return error_set(err, "%s has no %s; install a newer version", soname,
					 symbols[i].name);
		memcpy(symbols[i].pointer, &address, sizeof(address));
	}
	return 0;
}

#endif
