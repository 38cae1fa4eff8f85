/* The COMMAND after `--`. It is forked early, and waits until whatever measures it is ready. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid; /* 0 for none */
	int pidfd; /* readable once it has exited */
	int gate;
	bool exited;
	int exit_code; /* as a shell gives it: 128 + N for signal N, 127 if not found */
};

#define CHILD_NONE ((struct child){ .pidfd = -1, .gate = -1 })

/*
 * Call before changing signal masks or limits, and before starting threads, so that the command
 * inherits what we did. `divert_stdout` sends its standard output to standard error.
 */
int child_spawn(struct child *child, char *const *argv, bool divert_stdout, struct error *err);
/* Lets it exec. If that fails, fills `err` and `exit_code`, and returns -1. */
int child_release(struct child *child, const char *name, struct error *err);
/* Collects its status, if it has exited. */
bool child_poll(struct child *child);
/* Ends a command that still runs: `signal` first, and SIGKILL if that has not worked in 2 s. */
void child_end(struct child *child, int signal);
/* Ends it too. */
void child_deinit(struct child *child);
