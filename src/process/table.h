/*
 * Every process that samples may come from, and what each had mapped when.
 *
 * A `struct process` is one run of one program: exec starts a new one. Records of changes keep
 * the table current from the start of the run. What a process had before then is read from /proc
 * when it is first sampled, so idle processes cost nothing.
 */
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
};

/* Who a sample came from. */
struct process_identity {
	pid_t pid;
	pid_t tid; /* 0 if unknown */
	uint64_t start_time;
	uint32_t exec_id;
};

struct process_hooks {
	void *context;
	/* Must apply every change that has happened by now. */
	void (*catch_up)(void *context);
	void (*mapped)(void *context, struct process *process, enum map_effect effect);
	/* What is known of it stops here: it has called exec, or records were lost. */
	void (*ended)(void *context, struct process *process);
	void (*dropped)(void *context, struct process *process);
};

struct process_table;

struct process_table *process_table_create(const struct process_hooks *hooks);
void process_table_destroy(struct process_table *table);

/* From the first call on, changes to other processes are ignored, but for their `children`. */
void process_table_select(struct process_table *table, pid_t pid, bool children);

/* Reads the selected processes from /proc now, rather than at their first samples. */
void process_table_read_selected(struct process_table *table,
				 void (*visit)(void *context, struct process *process),
				 void *context);

/* Changes must come in order of time. */
void process_table_apply(struct process_table *table, const struct process_change *change);
/* Changes between these times are unknown. */
void process_table_note_loss(struct process_table *table, uint64_t from, uint64_t to);

/* The process as it was at `time`, or NULL. Changes up to that time must have been applied. */
struct process *process_table_find(struct process_table *table,
				   const struct process_identity *identity, uint64_t time);

/* As address_space_find(), and with what the process inherited. */
const struct mapping *process_find_mapping(const struct process *process, uint64_t address,
					   uint64_t first, uint64_t last, bool *changed);
/* Fills the empty `space` with all that the process has now, inherited or not. */
void process_flatten(const struct process *process, struct address_space *space);
/* Borrowed. Call it early: it can learn little once the process is gone. */
struct process_handle *process_get_handle(struct process *process);

/* Call the first before a drain, and the second after it with the time at which it began. */
void process_table_find_dead(struct process_table *table);
void process_table_trim(struct process_table *table, uint64_t time);
