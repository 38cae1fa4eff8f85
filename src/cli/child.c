#include "cli/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"

enum {
	GRACE_MS = 2000,
	EXIT_NOT_RUNNABLE = 126,
	EXIT_NOT_FOUND = 127
};

__attribute__((noreturn)) static void wait_and_exec(int gate, char *const *argv, bool divert_stdout)
{
	char go;
	int failure;

	/* End of file: the parent gave up, or died. */
	if (read(gate, &go, 1) != 1)
		_exit(EXIT_NOT_RUNNABLE);
	if (divert_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	failure = errno;
	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

int child_spawn(struct child *child, char *const *argv, bool divert_stdout, struct error *err)
{
	AUTO_CLOSE int ours = -1, theirs = -1;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, errno, "cannot start %s", argv[0]);
	ours = ends[0];
	theirs = ends[1];
	pid = fork();
	if (pid < 0)
		return error_errno(err, errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		close(ours);
		wait_and_exec(theirs, argv, divert_stdout);
	}
	/* If our parent left it ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	*child = (struct child){ .pid = pid, .gate = take_fd(&ours) };
	child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	return child->pidfd < 0 ? error_errno(err, errno, "cannot watch %s", argv[0]) : 0;
}

static bool reap(struct child *child, int flags)
{
	int status;

	if (child->pid && !child->exited && waitpid(child->pid, &status, flags) == child->pid) {
		child->exited = true;
		child->exit_code =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return child->exited;
}

int child_release(struct child *child, const char *name, struct error *err)
{
	AUTO_CLOSE int gate = take_fd(&child->gate);
	int failure;

	send(gate, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the other end. */
	if (recv(gate, &failure, sizeof(failure), MSG_WAITALL) != sizeof(failure))
		return 0;
	reap(child, 0);
	return error_errno(err, failure, "cannot run %s", name);
}

bool child_poll(struct child *child)
{
	return reap(child, WNOHANG);
}

void child_end(struct child *child, int signal)
{
	if (!child->pid || child_poll(child))
		return;
	cleanup_close(&child->gate);
	kill(child->pid, signal);
	if (poll(&(struct pollfd){ .fd = child->pidfd, .events = POLLIN }, 1, GRACE_MS) != 1)
		kill(child->pid, SIGKILL);
	reap(child, 0);
}

void child_deinit(struct child *child)
{
	child_end(child, SIGTERM);
	cleanup_close(&child->gate);
	cleanup_close(&child->pidfd);
}
