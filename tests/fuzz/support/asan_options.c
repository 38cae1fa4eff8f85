#include <sanitizer/asan_interface.h>

/*
 * Every input frees all that it allocated, so a short quarantine is enough to catch a use after
 * that. The usual 256 MB would keep each input on memory that is out of the caches.
 * The second option avoids a crash of the leak check, as `make test-asan` does.
 */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16:intercept_tls_get_addr=0";
}
