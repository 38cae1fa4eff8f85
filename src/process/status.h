/* What /proc says about tasks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

struct task_status {
	pid_t pid; /* its process */
	pid_t parent;
	pid_t inner_pid; /* as the process sees itself */
	uid_t uid;	 /* for files */
	unsigned int threads;
	bool has_exited; /* it is a zombie */
	bool is_runnable;
	uint64_t switches; /* how often it has left a CPU */
};

enum {
	STATUS_LAST_COLUMN = -1
};

/* A number on the line `name` ("Uid") of the text of /proc/PID/status; 0 without that line. */
uint64_t task_status_field(const char *text, const char *name, int column, int base);
/* False, with errno set and `status` untouched, if the task is gone or cannot be read. */
bool task_status_read(pid_t tid, struct task_status *status);
/* Since it was forked, rounded up; 0 if it is gone. */
uint64_t task_age_ns(pid_t tid);
/*
 * Where exec put a process's arguments and, after them, its environment. Reading those through
 * /proc instead would wait for as long as the process's memory is locked.
 */
bool task_find_arguments(pid_t pid, uint64_t *start, uint64_t *end);
/* Zombies exist. */
bool task_exists(pid_t tid);

/* Both add to `list`. */
void task_list_threads(pid_t pid, pid_list *list);
/* Extends a list of processes with their descendants, but for `except` (or 0) and its own. */
void task_list_descendants(pid_list *list, pid_t except);
