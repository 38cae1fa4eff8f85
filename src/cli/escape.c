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

static void *run(void *context)
{
	const struct watch *watch = context;
	uint64_t patient_until;

	relay_signal(watch, UINT64_MAX);
	patient_until = clock_monotonic() + PATIENCE_NS;
	while (relay_signal(watch, patient_until))
		continue;
	if (isatty(STDERR_FILENO))
		console_print(
			"still busy; another Ctrl-C quits, and loses what is not yet written");
	while (relay_signal(watch, UINT64_MAX) != SIGINT)
		continue;
	if (watch->child >= 0)
		syscall(SYS_pidfd_send_signal, watch->child, SIGKILL, NULL, 0);
	rescue_terminal();
	console_print("interrupted again, so what was not yet written is lost");
	/* An output has no name until it is whole, so there is nothing to remove. */
	_exit(EXIT_FAILED);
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
