#include "elf/debuginfod.h"

#include <stdatomic.h>

#include "base/alloc.h"

/* Process-wide, as the Ctrl-C that clears it is. */
static atomic_bool is_wanted;

bool debuginfod_is_wanted(void)
{
	return is_wanted;
}

void debuginfod_give_up(void)
{
	is_wanted = false;
}

#if HAVE_DEBUGINFOD

#include <elfutils/debuginfod.h>
#include <string.h>

#include "base/clock.h"
#include "base/dynlib.h"

/* A server that does not answer would otherwise cost a timeout for every file. */
#define PAUSE_AFTER_FAILURE_NS (300 * NS_PER_S)

struct debuginfod {
	const struct log *log;
	uint64_t paused_until;
	DYNLIB_POINTER(debuginfod_begin);
	DYNLIB_POINTER(debuginfod_set_progressfn);
	DYNLIB_POINTER(debuginfod_find_debuginfo);
	DYNLIB_POINTER(debuginfod_end);
};

struct debuginfod *debuginfod_create(const struct log *log, struct error *err)
{
	AUTO_FREE struct debuginfod *client = xcalloc(1, sizeof(*client));
	const struct dynlib_symbol symbols[] = {
		DYNLIB_SYMBOL(client, debuginfod_begin),
		DYNLIB_SYMBOL(client, debuginfod_set_progressfn),
		DYNLIB_SYMBOL(client, debuginfod_find_debuginfo),
		DYNLIB_SYMBOL(client, debuginfod_end),
	};
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !urls[strspn(urls, " ")]) {
		error_set(
			err,
			"DEBUGINFOD_URLS is not set; sudo drops it unless run with --preserve-env=DEBUGINFOD_URLS");
		return NULL;
	}
	if (dynlib_load("libdebuginfod.so.1", symbols, ARRAY_SIZE(symbols), err) < 0)
		return NULL;
	client->log = log;
	is_wanted = true;
	return TAKE_PTR(client);
}

/* The library asks about once a second. */
static int should_stop(UNUSED debuginfod_client *connection, UNUSED long done, UNUSED long total)
{
	return !is_wanted;
}

struct binary *debuginfod_fetch(struct debuginfod *client, const char *build_id)
{
	AUTO_FREE char *path = NULL;
	debuginfod_client *connection;
	int fd;

	if (!is_wanted || clock_monotonic() < client->paused_until)
		return NULL;
	/* A connection that was kept would keep its sockets too. */
	connection = client->debuginfod_begin();
	if (!connection)
		alloc_fail();
	/* Ours would replace the library's progress display. */
	if (!getenv(DEBUGINFOD_PROGRESS_ENV_VAR))
		client->debuginfod_set_progressfn(connection, should_stop);
	log_debug(client->log, "asking debuginfod for %s", build_id);
	fd = client->debuginfod_find_debuginfo(connection, (const unsigned char *)build_id, 0,
					       &path);
	client->debuginfod_end(connection);
	if (fd >= 0)
		return binary_from_fd(fd, path, NULL);
	if (is_wanted && fd != -ENOENT && fd != -EFBIG) {
		log_warning(client->log, "cannot fetch debug files from DEBUGINFOD_URLS: %s",
			    strerror(-fd));
		client->paused_until = clock_monotonic() + PAUSE_AFTER_FAILURE_NS;
	}
	return NULL;
}

#else

struct debuginfod *debuginfod_create(UNUSED const struct log *log, struct error *err)
{
	error_set(err, "this build has no libdebuginfod; install its headers and build again");
	return NULL;
}

struct binary *debuginfod_fetch(UNUSED struct debuginfod *client, UNUSED const char *build_id)
{
	return NULL;
}

#endif

void debuginfod_destroy(struct debuginfod *client)
{
	free(client);
}
