#include <sanitizer/asan_interface.h>

/*
 * Every input frees all that it allocated, so a short quarantine is enough to catch a use after
 * that. The usual 256 MB would keep each input on memory that is out of the caches.
 */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}
