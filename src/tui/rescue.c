#include "tui/rescue.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/writer.h"

/* Those that end a process and can be caught. SIGINT, SIGTERM and SIGHUP are the caller's. */
static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGILL,  SIGFPE,	SIGABRT, SIGQUIT,
				     SIGTRAP, SIGSYS, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2 };

/* Process-wide, as signal handlers are. */
static struct {
	struct termios modes;
	char sequence[256];
	struct sigaction actions[ARRAY_SIZE(fatal_signals)];
} saved;

static void restore_terminal(void)
{
	write_all(STDOUT_FILENO, saved.sequence, strlen(saved.sequence));
	tcsetattr(STDOUT_FILENO, TCSAFLUSH, &saved.modes);
}

/* The handler has been reset, so the signal takes its course once this returns. */
static void on_fatal_signal(int number)
{
	restore_terminal();
	raise(number);
}

void rescue_arm(const struct termios *modes, const char *sequence)
{
	const struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND };

	saved.modes = *modes;
	snprintf(saved.sequence, sizeof(saved.sequence), "%s", sequence);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &saved.actions[i]);
		if (saved.actions[i].sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void rescue_disarm(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &saved.actions[i], NULL);
}
