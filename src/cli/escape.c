/* A thread does the watching, since a handler would interrupt every library's system calls. */
#include "cli/escape.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/writer.h"
#include "cli/command.h"
#include "cli/console.h"
#include "elf/debuginfod.h"
#include "tui/rescue.h"

/*
 * Sooner than this, a second signal is no decision: timeout(1) sends two, and people double-press.
 * It is also longer than the time that a command is given to end.
 */
#define PATIENCE_NS (3 * NS_PER_S)

enum {
	STACK_BYTES = 256 << 10
};

struct watch {
	int source;
	int relay;
	int child;
};

/* Passes on the next signal and returns it, or returns 0 at `deadline`. */
static int relay_signal(const struct watch *watch, uint64_t deadline)
{
	struct signalfd_siginfo info;

	while (read(watch->source, &info, sizeof(info)) != sizeof(info)) {
		if (clock_monotonic() >= deadline)
			return 0;
		poll(&(struct pollfd){ watch->source, POLLIN, 0 }, 1, clock_timeout_ms(deadline));
	}
	write_all(watch->relay, &info, sizeof(info));
	return (int)info.ssi_signo;
}

static void quit(const struct watch *watch)
{
	if (watch->child >= 0)
		syscall(SYS_pidfd_send_signal, watch->child, SIGKILL, NULL, 0);
	rescue_terminal();
	console_print("interrupted again, so what was not yet written is lost");
	/* An output has no name until it is whole, so there is nothing to remove. */
	_exit(EXIT_FAILED);
}

static void *run(void *context)
{
	const struct watch *watch = context;
	/*
	 * Only someone who has been warned may lose a profile. A script may just repeat its signal.
	 */
	bool can_warn = isatty(STDERR_FILENO);

	for (relay_signal(watch, UINT64_MAX);;) {
		uint64_t patient_until = clock_monotonic() + PATIENCE_NS;
		bool fetches;

		while (relay_signal(watch, patient_until))
			continue;
		fetches = debuginfod_is_wanted();
		if (can_warn)
			console_print("still busy; another Ctrl-C %s",
				      fetches ? "goes on without debuginfod"
					      : "quits, and loses what is not yet written");
		while (relay_signal(watch, UINT64_MAX) != SIGINT)
			continue;
		if (fetches)
			debuginfod_give_up();
		else if (can_warn)
			quit(watch);
	}
	return NULL;
}

static bool start_thread(struct watch *watch)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int failure;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	failure = pthread_create(&thread, &attributes, run, watch);
	pthread_attr_destroy(&attributes);
	return !failure;
}

void escape_arm(int *signals, int child_pidfd)
{
	/* Process-wide, as signals are. */
	static struct watch watch;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return;
	watch = (struct watch){ *signals, ends[1], fcntl(child_pidfd, F_DUPFD_CLOEXEC, 0) };
	if (start_thread(&watch)) {
		*signals = ends[0];
		return;
	}
	cleanup_close(&ends[0]);
	cleanup_close(&ends[1]);
	cleanup_close(&watch.child);
}
