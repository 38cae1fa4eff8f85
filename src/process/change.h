/* Something that happened to a process, as the kernel reports it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A range of executable memory, from a record or from /proc/PID/maps. */
struct code_range {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	dev_t device;
	uint64_t inode;
	uint64_t inode_generation; /* 0 if unknown */
	const char *path;	   /* relative to the process's root, and not to be trusted */
};

enum process_change_kind {
	PROCESS_MAPPED,
	PROCESS_EXECED,
	PROCESS_FORKED,
	PROCESS_LEADER_EXITED, /* other threads may live on */
};

struct process_change {
	enum process_change_kind kind;
	uint64_t time;
	pid_t pid;
	pid_t tid;
	pid_t parent;		 /* PROCESS_FORKED */
	struct code_range range; /* PROCESS_MAPPED */
};
