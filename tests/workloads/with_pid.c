/* with_pid PID COMMAND...: runs the command under that pid, and waits for it. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t wanted = argc > 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&wanted,
					.set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	int status;

	if (child == 0) {
		execv(argv[2], argv + 2);
		_exit(1);
	}
	return child != wanted || waitpid(wanted, &status, 0) < 0 || status != 0;
}
