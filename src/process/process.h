/* One run of one program: exec starts a new one. The process table owns them. */
#pragma once

#include "process/address_space.h"
#include "process/handle.h"

struct process {
	uint64_t id; /* never 0, and never reused */
	pid_t pid;
	pid_t live_tid; /* the thread last known to be alive */
	uint64_t ended; /* when another took over the pid, or records were lost; 0 if current */
	struct address_space space;
	bool has_anonymous_code;
	uint64_t deferred_samples; /* for the table's user to count */
	bool was_sampled;	   /* for the table's user to set */
	unsigned pins; /* while the table's user has any, trimming keeps it and its past mappings */

	/* The rest is private. */
	uint64_t since;
	uint64_t known_at;	 /* it existed by then */
	uint64_t read_at;	 /* from /proc; 0 if it was not */
	struct process *earlier; /* the one that had the pid before */
	struct process *parent;	 /* whose mappings at `since` lie beneath `space` */
	pid_t parent_pid;
	bool complete;	/* nothing is left to learn from /proc */
	bool looked_up; /* for its own samples; if that failed, its children must still try */
	bool follows_loss;
	bool leader_exited;
	bool gone;
	bool identified;
	uint64_t start_time;
	uint32_t exec_id;
	struct binary *jitdump;
	struct process_handle *handle;
	struct process_context *context;
	/* Reads of /proc that blocked, and whose answers are yet to be taken in. */
	struct maps_job *maps_job;
	struct handle_job *handle_job;
	/* Where anonymous code last took a file's place, which may be that file's text, moved. */
	uint64_t overwritten_start, overwritten_end;
	bool may_have_moved_text;
};

struct process_hooks {
	void *context;
	/* Must apply every change that has happened by now. */
	void (*catch_up)(void *context);
	void (*mapped)(void *context, struct process *process, const struct mapping *mapping,
		       enum map_effect effect);
	/* What is known of it stops here: it has called exec, or records were lost. */
	void (*ended)(void *context, struct process *process);
	void (*dropped)(void *context, struct process *process);
};

/* What the processes of one table share. It is private to this folder. */
struct process_context {
	struct process_hooks hooks;
	struct code_files files;
	uint64_t recorded_since; /* the end of the last loss of records */
};

/* As address_space_find(), and with what the process inherited. */
const struct mapping *process_find_mapping(const struct process *process, uint64_t address,
					   uint64_t first, uint64_t last, bool *changed);
/* Fills the empty `space` with all that the process has now, inherited or not. */
void process_flatten(const struct process *process, struct address_space *space);
/* Borrowed. Call it early: it can learn little once the process is gone. */
struct process_handle *process_get_handle(struct process *process);

/* Whether its mappings are yet to be taken in, which finding it does once they have been read. */
bool process_is_pending(const struct process *process);
bool process_is_being_read(const struct process *process);
/* Whether no record tells of its start: it is older than the run, or was idle and forgotten. */
bool process_was_found_running(const struct process *process);

/* The rest is for this folder. */

/* Whether nothing is left to learn from /proc, of it or of what it inherited. */
bool process_is_fully_known(const struct process *process);
/* Gives a process its own copy of what it inherited, so that its ancestors can be dropped. */
void process_detach(struct process *process);
/*
 * Frees its mappings, to be read from /proc at its next sample. /proc does not say since when they
 * were there, so it must have ended, or have had no change since the samples yet to be placed.
 */
void process_forget_mappings(struct process *process);
