/* What a run's summary reports besides counts: missing names, and tables of durations. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "process/handle.h"
#include "runtime.h"
#include "runtime/perf_map/advice.h"
#include "sample.h"
#include "session/lock_totals.h"

/* Past this many, the processes that waited least share a row, so that a long run stays small. */
enum {
	FINDINGS_MAX_PROCESSES = 4096
};

struct findings {
	struct intern strings;
	struct table unnamed;
	struct table unanswered;
	struct table durations;
	struct table buckets;
	struct lock_totals locks;
	struct walker_switches switches; /* for its owner to set, so that advice fits the run */
	unsigned named_runtimes; /* a RUNTIME_BIT for each whose functions are in the profile */
	/* For its owner to set. An amount is then in microseconds, and otherwise in samples. */
	bool counts_time;
	uint64_t total;				 /* the amount of the whole profile */
	uint64_t outcomes[UNWIND_OUTCOME_COUNT]; /* amounts, by how the walk ended */
	uint64_t chain_ends[RUNTIME_COUNT]; /* of those, by the runtime of the outermost frame */
};

/* Code in which samples had no names. */
struct unnamed_code {
	const char *place;
	const char *fix;
	uint64_t amount;
};

/* A process's waits for a CPU, or one system call. */
struct duration_row {
	const char *name;
	uint32_t pid; /* 0 for a system call */
	uint64_t count;
	uint64_t total_ns;
	uint64_t p99_ns; /* of waits; at most 1/16 too high */
	uint64_t longest_ns;
};

typedef ARRAY(struct unnamed_code) unnamed_list;
typedef ARRAY(struct duration_row) duration_list;

void findings_init(struct findings *findings);
void findings_deinit(struct findings *findings);

void findings_add_outcome(struct findings *findings, enum unwind_outcome outcome,
			  enum runtime_id outermost, uint64_t amount);
void findings_add_unnamed_file(struct findings *findings, const struct binary *binary,
			       uint64_t amount);
/* Returns whether this is the first time that a file of that path has not answered. */
bool findings_add_unanswered(struct findings *findings, const struct binary *binary);
void findings_add_unnamed_runtime(struct findings *findings, enum runtime_id runtime,
				  uint64_t amount);
void findings_add_unnamed_jit(struct findings *findings, const struct process_handle *process,
			      uint64_t amount);
/* For a key of kind COUNT_LATENCY or COUNT_SYSCALL_TIME. */
void findings_add_durations(struct findings *findings, const struct count_key *key,
			    const struct sample_count *count);
/* A call is counted as it is entered, since some never return. */
void findings_add_syscalls(struct findings *findings, uint32_t tag, uint64_t calls);

/* Both fill an empty list, largest first. Its strings last until the findings change. */
void findings_list_unnamed(const struct findings *findings, unnamed_list *list);
void findings_list_durations(const struct findings *findings, duration_list *list);
