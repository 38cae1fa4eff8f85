/* A store's file names, and --since and --until, with a newline between the two. */
#include <string.h>

#include "agent/store_format.h"
#include "agent/time_window.h"
#include "base/cleanup.h"
#include "base/clock.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	char *until = text, *since = strsep(&until, "\n");
	struct time_window window;
	struct store_entry entry;

	if (store_entry_parse(since, &entry) &&
	    entry.start_ms + entry.duration_ms > INT64_MAX / NS_PER_MS)
		abort();
	if (time_window_parse(since, until, 1896059400 * NS_PER_S, &window, NULL) == 0 &&
	    window.since_ns >= window.until_ns)
		abort();
	return 0;
}
