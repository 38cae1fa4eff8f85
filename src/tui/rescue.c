#include "tui/rescue.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/writer.h"

/* Those that end a process and can be caught. SIGINT, SIGTERM and SIGHUP are the caller's. */
static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGILL,  SIGFPE,	SIGABRT, SIGQUIT,
				     SIGTRAP, SIGSYS, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2 };

/* Process-wide, as signal handlers are. */
static struct {
	struct termios modes;
	char sequence[256];
	struct sigaction actions[ARRAY_SIZE(fatal_signals)];
	void (*out_of_memory)(void);
	atomic_bool armed;
} saved;

void rescue_terminal(void)
{
	if (!saved.armed)
		return;
	write_all(STDOUT_FILENO, saved.sequence, strlen(saved.sequence));
	tcsetattr(STDOUT_FILENO, TCSAFLUSH, &saved.modes);
}

/* The handler has been reset, so the signal takes its course once this returns. */
static void on_fatal_signal(int number)
{
	rescue_terminal();
	raise(number);
}

static void on_out_of_memory(void)
{
	rescue_terminal();
	if (saved.out_of_memory)
		saved.out_of_memory();
}

void rescue_arm(const struct termios *modes, const char *sequence)
{
	const struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND };

	saved.modes = *modes;
	snprintf(saved.sequence, sizeof(saved.sequence), "%s", sequence);
	saved.armed = true;
	saved.out_of_memory = alloc_set_failure_handler(on_out_of_memory);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &saved.actions[i]);
		if (saved.actions[i].sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void rescue_disarm(void)
{
	saved.armed = false;
	alloc_set_failure_handler(saved.out_of_memory);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &saved.actions[i], NULL);
}
