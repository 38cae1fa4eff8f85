/* unwind_threads TID...: prints "TID OUTCOME ADDRESS..." for each thread of a stopped process. */
#include "tracee.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pid_t tid = (pid_t)strtol(argv[i], NULL, 10);
		struct tracee tracee;

		if (ptrace(PTRACE_SEIZE, tid, 0, 0) < 0 ||
		    ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0 || waitpid(tid, NULL, __WALL) < 0)
			err(2, "cannot stop %d", tid);
		tracee_init(&tracee, tid);
		tracee_read_registers(&tracee);
		printf("%d %s", tid, tracee_unwind(&tracee) == UNWIND_ROOT ? "whole" : "truncated");
		for (size_t frame = 0; frame < tracee.depth; frame++)
			printf(" %" PRIx64, tracee.frames[frame]);
		putchar('\n');
		ptrace(PTRACE_DETACH, tid, 0, 0);
	}
	return 0;
}
