/*
 * Which runtimes each process has: the probing, attaching and learning that the finder's thread
 * does. What may block on a remote file or on a process's memory is done by a worker. If it does
 * block, that process is put aside and tried again later, so that it holds up no other.
 */
#pragma once

#include "base/log.h"
#include "runtime/maps.h"
#include "runtime/table.h"

/* Long enough for a page to come in from a disk. */
#define READ_PATIENCE_NS (100 * NS_PER_MS)

struct process_ref {
	uint64_t id; /* the process table's */
	pid_t pid;
};

struct mapped_code {
	struct binary *binary;
	uint64_t start, size, offset;
	bool is_sampled; /* its process has been, and so is a target */
};

struct sent_record {
	struct runtime_record *record;
	size_t size;
};

/* For one thread at a time. */
struct attachments;

struct attachment_hooks {
	void *context;
	/* A runtime has attached and claims code; or, with NULL, its process is forgotten. */
	void (*claimed)(void *context, struct process_ref process,
			const struct runtime_attachment *attachment);
};

/* Borrows all but `hooks`. `runtimes` is the set to look for. */
struct attachments *attachments_create(unsigned runtimes, struct runtime_maps *maps,
				       struct name_feed *feed, const struct attachment_hooks *hooks,
				       const struct log *log);
void attachments_destroy(struct attachments *attachments);

/* False if the file is known to hold no runtime. A process's evicted entry is published again. */
bool attachments_add_mapping(struct attachments *attachments, struct process_ref process,
			     const struct mapped_code *code);
void attachments_forget(struct attachments *attachments, struct process_ref process);
void attachments_forget_all(struct attachments *attachments);

/* The records are those of one runtime in one process, and there is at least one. */
void attachments_learn(struct attachments *attachments, const struct sent_record *records,
		       size_t count);
/* After attachments_learn() was abandoned, on a thread with a watch of its own. */
void attachments_give_up_learning(struct attachments *attachments);
/* Tries again whatever was put aside or answered "not yet". Returns when the next try is due. */
uint64_t attachments_retry(struct attachments *attachments);
