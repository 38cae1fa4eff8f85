/* How user space sets up and steers the BPF programs. */
#pragma once

#include "contract.h"

/* The kinds of target. A task must match every kind that is in use. */
enum selector_kind {
	SELECT_PID,
	SELECT_TID,
	SELECT_UID,
	SELECT_COMM,
	SELECT_CGROUP,
	SELECT_CPU,
	SELECT_DESCENDANT, /* added by the kernel, by global pid; it counts as a SELECT_PID */
};

/* The kinds that matches_thread() checks. */
#define THREAD_SELECTORS (1 << SELECT_TID | 1 << SELECT_UID | 1 << SELECT_CPU)

/* A member of the target. A name fills the 15 bytes before `kind`. */
struct selector {
	__u64 id;
	__u32 hierarchy; /* of a cgroup */
	__u8 padding[3];
	__u8 kind;
};
ASSERT_SIZE(struct selector, 16);

/* What goes with a SELECT_DESCENDANT, whose `id` is the machine's own pid for it. */
struct descendant {
	__u32 start_time; /* the low bits, which tell it from the pid's next owner */
	__u32 pid;	  /* in our namespace */
};

/* A byte is set for each selector's ID, so that most other tasks are refused without a lookup. */
#define SELECTOR_MARKS 2048
#define SELECTOR_MARK(id) ((__u64)(id)*0x9e3779b97f4a7c15ULL >> 53)

#define SELECT_MAX_HIERARCHIES 4
#define MAX_SCRATCH_SLOTS 4

enum user_stack_method {
	USER_STACK_NONE,
	USER_STACK_HELPER,	  /* bpf_get_stackid alone: the programs read no user memory */
	USER_STACK_FRAME_POINTER, /* the same, and our own walk of stacks too deep for it */
	USER_STACK_COPY,
	USER_STACK_TABLES,
};

/* The parts of a sample's work that can be loaded as programs of their own. */
enum extension {
	EXTENSION_SIDE_STACK,
	EXTENSION_TABLE_WALK,
	EXTENSION_COUNT
};

enum weight_source {
	WEIGHT_NONE,
	WEIGHT_SAMPLE_TIME, /* control.sample_ns */
	WEIGHT_PERIOD,
	WEIGHT_FIELD,
	WEIGHT_ARGUMENT,
};

/* What a thread is doing. */
enum phase {
	PHASE_RUNNING,
	PHASE_BLOCKED,
	PHASE_RUNNABLE,
};

/* Why it is blocked. */
enum block_state {
	BLOCK_SLEEP = 1 << 0,
	BLOCK_IO = 1 << 1,
	BLOCK_UNINTERRUPTIBLE = 1 << 2, /* and not for I/O */
};

/* Tells a tracepoint's program which one it is, as its attach cookie. */
union source_cookie {
	__u64 word;
	struct {
		__u32 index;
		__u16 field_offset;
		__u8 field_size;
		__u8 field_signed;
	};
};
ASSERT_SIZE(union source_cookie, 8);

/* Fixed at load time, so the verifier drops the code that a run does not use. */
struct sampler_config {
	__u64 hash_seed;
	__u64 min_block_ns;
	__u64 only_cookie;    /* with one source, which also serves kernels that have no cookies */
	__u32 selector_kinds; /* a bit per enum selector_kind */
	__u32 hierarchy_count;
	__u32 hierarchies[SELECT_MAX_HIERARCHIES];
	__u32 pid_namespace; /* ours, by inode; 0 if it is the first one */
	__u32 ignored_pid;   /* ours, where tracing ourselves would feed back */
	__u32 label_hierarchy;
	__u32 max_depth;
	__u32 trace_depth;   /* the most frames that the kernel's own walks give */
	__u32 trace_buckets; /* in each set's stack trace map */
	__u32 counts_high;   /* past this many counts or chunks, ask for a drain */
	__u32 chunks_high;
	__u32 scratch_slots;
	__u32 period;	 /* of tracepoints and probes */
	__u8 user_stack; /* enum user_stack_method */
	__u8 kernel_stack;
	__u8 weight; /* enum weight_source */
	__u8 weight_argument;
	__u8 phases;	   /* a bit per enum phase whose time is counted */
	__u8 block_states; /* a mask of enum block_state */
	__u8 idle;
	__u8 from_exec;
	__u8 follow_children;
	__u8 many_sources;
	__u8 label_threads;
	__u8 label_cpus;
	__u8 label_cgroups;
	__u8 lines;
	__u16 runtimes; /* a RUNTIME_BIT for each whose frames are wanted */
	__u8 precise;
	__u8 hooks;	       /* a bit per enum extension that may be added during the run */
	__u8 lacks_table_walk; /* for a perf event, only an extension walks by tables */
	__u8 padding;
	__u32 process_slots; /* for watches, and as many for publications */
};
ASSERT_SIZE(struct sampler_config, 112);

/* Changes as the programs run. */
struct sampler_control {
	__u64 sample_ns; /* the CPU time that one sample stands for */
	__u32 enabled;
	/* Rises at each drain. Its low bit says which set of maps is being filled. */
	__u32 epoch;
	struct {
		__u64 counts;
		__u64 chunks;
		__u64 drain_asked;
	} used[2];
	__u64 unfollowed; /* descendants, waits or system calls that there was no room to follow */
	__u64 cgroup_moves; /* how often a restart has changed the target's cgroups */
	__u8 selector_marks[SELECTOR_MARKS];
};
ASSERT_SIZE(struct sampler_control, 80 + SELECTOR_MARKS);

/* One CPU's totals for one set. */
struct cpu_tally {
	__u64 running; /* programs that are using this set now */
	__u64 taken;
	/* Samples that are in no count, and their weight. */
	__u64 counts_full;
	__u64 busy;
	__u64 lost_weight;
	__u64 run_ns;
	__u64 padding[2];
};
ASSERT_SIZE(struct cpu_tally, 64);
