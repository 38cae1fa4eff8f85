/* What the BPF programs hand to user space: counts, stacks, and records in the ring. */
#pragma once

#include "contract.h"
#include "unwind.h"

#define MAX_USER_FRAMES 1024
#define MAX_TRACE_FRAMES 127
#define NAME_SIZE 16

enum stack_store {
	STACK_NONE,
	STACK_TRACE,	  /* in the stack trace map, as return addresses */
	STACK_CHUNKS_RAW, /* in chunks, as return addresses */
	STACK_CHUNKS,	  /* in chunks, as the addresses to name */
	STACK_DEFERRED,	  /* `id` is the ticket of a snapshot in the ring */
};

struct stack_id {
	__u64 id;    /* the bucket in the stack trace map, or the frames' hash */
	__u32 depth; /* of a stack in chunks */
	__u32 store;
};
ASSERT_SIZE(struct stack_id, 16);

/* What a bucket of the stack trace map holds. */
enum trace_state {
	TRACE_UNUSED,
	TRACE_WHOLE,
	TRACE_CUT, /* as many user frames as the kernel's walk allows, so there may be more */
};

/* A stack is stored leaf first. Chunk N has the key `id + N * CHUNK_KEY_STEP`. */
#define CHUNK_FRAMES 16
#define CHUNK_KEY_STEP 0x9e3779b97f4a7c15ULL

struct stack_chunk {
	__u64 frames[CHUNK_FRAMES];
};
ASSERT_SIZE(struct stack_chunk, 128);

enum count_kind {
	COUNT_SAMPLES,
	COUNT_LOST_STACK, /* samples whose stacks could not be stored */
	COUNT_UNSAMPLED,  /* CPU time of a thread that no sample took with it */
	/* For the summary's tables. The weight is a total time, and `last` the longest. */
	COUNT_LATENCY,	    /* `tag` is a histogram bucket */
	COUNT_SYSCALL_TIME, /* `tag` is the system call */
};

#define TAG_32_BIT_SYSCALL (1U << 31)

/* Latencies are binned by their highest bit and the bits after it. */
#define LATENCY_FRACTION_BITS 4

struct count_key {
	/* With `pid`, these two tell one run of one program from every other. */
	__u64 start_time;
	__u32 exec_id;
	__u32 pid; /* in our namespace; 0 for a process outside it */
	/* Differs whenever the mappings may have. Under `by_tables` it is the publication's time.
	 */
	__u64 generation;
	struct stack_id kernel, user, python;
	/* If not 0, it comes before `user`. Most new stacks differ from an old one in this alone.
	 */
	__u64 leaf;
	__u64 cgroup_v2, cgroup_v1;
	char comm[NAME_SIZE];
	char thread_name[NAME_SIZE];
	__u32 tid;
	__u32 cpu;
	__u32 tag;   /* which tracepoint or system call */
	__u32 epoch; /* whose maps hold the stacks */
	__u8 kind;   /* enum count_kind */
	__u8 phase;  /* enum phase */
	__u8 outcome;
	__u8 by_tables;
	__u8 padding[4];
};
ASSERT_SIZE(struct count_key, 152);

struct sample_count {
	__u64 count;
	__u64 weight;
	/* When its stacks were taken; 0 if that was in an earlier epoch. */
	__u64 first;
	__u64 last;
};
ASSERT_SIZE(struct sample_count, 32);

/* A thread that is followed across context switches or through a system call, by global ID. */
struct wait {
	struct count_key key; /* where it stopped */
	__u64 since;	      /* when its phase began */
	__u64 unsampled_ns;   /* CPU time since its last sample */
	__u32 phase;
	__u32 counted; /* whether the time of this phase is wanted */
};
ASSERT_SIZE(struct wait, 176);

enum record_type {
	RECORD_DRAIN,	 /* the maps are filling up; only the type */
	RECORD_PROCESS,	 /* struct process_record: a process is sampled for the first time */
	RECORD_SNAPSHOT, /* struct snapshot_record */
	RECORD_PYTHON,	 /* see python.h */
};

struct process_record {
	__u32 type;
	__u32 tid; /* a thread that was alive then */
	__u64 time;
	struct count_key key;
};
ASSERT_SIZE(struct process_record, 168);

#define SNAPSHOT_MAX_SIZE (128 << 10)

/* A deferred sample. `size` bytes of its stack follow. */
struct snapshot_record {
	struct process_record process;
	struct unwind_registers registers;
	__u64 address; /* of the first byte */
	__u64 wanted;  /* the code at which the kernel's own walk ran out of tables, or 0 */
	__u32 size;
	__u32 padding;
};
ASSERT_SIZE(struct snapshot_record, 472);
