/*
 * What outlives a process, for the naming of its frames: one handle per program that it ran.
 * Safe to share between threads.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/root.h"
#include "elf/binary.h"

struct process_handle {
	atomic_uint refs;
	/* When it was known that no more samples would come, since the Unix epoch; or 0. */
	_Atomic uint64_t retired_ns;
	uint64_t id;	   /* never 0, and never reused */
	pid_t pid;	   /* as we see it */
	pid_t inner_pid;   /* as it sees itself */
	uid_t uid;	   /* its file system user, as we see it */
	uint64_t start_ns; /* when this program started, since the Unix epoch */
	struct root *root; /* NULL if it had gone before we looked */
	char *executable;  /* a path; may be empty */
	/* The jit-PID.dump that it mapped, if it has yet. The file grows, so use binary_file(). */
	_Atomic(struct binary *) jitdump;

	/* The enum runtime_id of a walker that steps over its generated code, or 0. */
	atomic_uint walker;

	/* For the symbolizer, whose caches do not last as long. */
	bool warned_of_names;
	bool may_be_attached;
	bool refuses_attach;
};

/* Reads what it can from /proc, through the live thread `tid`; or nothing, if that is 0. */
struct process_handle *process_handle_create(pid_t pid, pid_t tid);
/* Both accept NULL. */
struct process_handle *process_handle_ref(struct process_handle *handle);
void process_handle_unref(struct process_handle *handle);
DEFINE_AUTO_PTR(process_handle, process_handle_unref)
