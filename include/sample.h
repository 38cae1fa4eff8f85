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

/*
 * The tag of a counter's sample. The low bit says that the task was running a virtual machine. The
 * others hold a precise event's skid: the interrupted address, less the event's.
 */
#define TAG_GUEST 1U
#define TAG_OF_SKID(skid) ((__u32)(skid) << 1)
#define SKID_OF_TAG(tag) ((__s32)(tag) >> 1)
#define SKID_FAR (-(1 << 30)) /* too far to fit */

/* Latencies are binned by their highest bit and the bits after it. */
#define LATENCY_FRACTION_BITS 4

/*
 * Under --wakers and --locks, a wait is counted together with the stack that ended it. The two do
 * not fit in one key, so the waker has an entry of its own, and the wait's key links to that.
 */
enum join {
	JOIN_NONE,  /* a waiter whose waker is not known. The link is its lock's address, or 0. */
	JOIN_WAKER, /* the link is the lock's address, or 0; the entry's weight is the waker's ID */
	JOIN_WOKEN, /* a waiter; the link is its waker's ID, plus FUTEX_WITHIN_LOCK() */
	/* Like JOIN_WOKEN. They count the same time in two ways: see lock_count_handover(). */
	JOIN_IF_PARKED,
	JOIN_UNLESS_PARKED,
	/* Waiters like JOIN_NONE, that no one woke. */
	JOIN_TIMED_OUT,
	JOIN_NOT_WOKEN,
	/* Like JOIN_NONE, but not the entry of the stacks, whose `last` cannot hold a length. */
	JOIN_UNSEEN,
};

struct count_key {
	/* With `pid`, these two tell one run of one program from every other. */
	__u64 start_time;
	__u32 exec_id;
	__u32 pid; /* in our namespace; 0 for a process outside it */
	/*
	 * Differs whenever the mappings may have. Under `by_tables` it is the publication's time.
	 */
	__u64 generation;
	struct stack_id kernel, user, side;
	/*
	 * If not 0, it comes before `user`. Most new stacks differ from an old one in this alone.
	 */
	__u64 leaf;
	__u64 cgroup_v2, cgroup_v1;
	char comm[NAME_SIZE];
	char thread_name[NAME_SIZE];
	__u32 tid;
	__u32 cpu;
	__u32 tag;   /* which tracepoint or system call; or see TAG_GUEST */
	__u32 epoch; /* whose maps hold the stacks */
	__u8 kind;   /* enum count_kind */
	__u8 phase;  /* enum phase */
	__u8 outcome;
	__u8 by_tables;
	__u8 side_runtime; /* enum runtime_id */
	__u8 join;	   /* enum join */
	__u16 link_high;   /* `tag` is the rest of the link */
};
ASSERT_SIZE(struct count_key, 152);

#define KEY_LINK_MASK ((1ULL << 48) - 1)

static inline __attribute__((always_inline)) __u64 key_link(const struct count_key *key)
{
	return (__u64)key->link_high << 32 | key->tag;
}

static inline __attribute__((always_inline)) void key_set_link(struct count_key *key, __u64 link)
{
	key->tag = link;
	key->link_high = link >> 32;
}

/* A condition or a read-write lock has two futexes side by side, which count as one lock. */
#define LOCK_OF(address) ((address) & ~7ULL)
#define FUTEX_WITHIN_LOCK(address) ((address)&7)
#define LOCK_QUEUES 1024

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
	__u64 cpu_ns;	      /* all the CPU time that it had used when it stopped */
	union {
		__u64 unsampled_ns; /* --wall: CPU time since its last sample */
		__u64 waker;	    /* --wakers: the ID of the one that is waking it, or 0 */
		__u64 owed_ns;	    /* --locks: time asleep that no release has ended */
	};
	__u32 phase;
	__u16 counted; /* whether the time of this phase is wanted */
	/* For --locks. */
	__u16 is_runtimes_own; /* the lock is one of an interpreter's own variables */
	__u64 counted_ns;      /* of this wait, so far */
	__u32 process;	       /* by global ID */
	__u16 ending;	       /* enum join: why it last woke without a release */
	__u8 is_returning;     /* from such a sleep: see bpf/lock_conditions.h */
	__u8 was_woken_early;  /* before its sleep was noted */
	/* The holder that caused most of its last wait, until it sleeps on a futex again. */
	struct blocker {
		__u64 id; /* as a waker, or 0 */
		__u64 until;
		__u64 epoch;
	} blocker;
	/* For a lock that is a condition: when the thread last unlocked its mutex, ... */
	__u64 unlocked_at;
	/* ... and the holder that has kept it waiting longest. */
	struct longest_holder {
		__u64 id;	    /* as a waker */
		__u32 microseconds; /* 0 if there is none */
		__u32 epoch;
	} longest_holder;
};
ASSERT_SIZE(struct wait, 248);

enum record_type {
	RECORD_DRAIN,	 /* the maps are filling up; only the type */
	RECORD_PROCESS,	 /* struct process_record: a process is sampled for the first time */
	RECORD_SNAPSHOT, /* struct snapshot_record */
	RECORD_RUNTIME,	 /* see runtime.h */
	RECORD_PIECE,	 /* struct piece_record */
};

struct process_record {
	__u32 type;
	__u32 tid; /* a thread that was alive then */
	__u64 time;
	__u64 switches; /* in a snapshot: how often the thread had left a CPU */
	struct count_key key;
};
ASSERT_SIZE(struct process_record, 176);

#define SNAPSHOT_PAGE 4096
#define SNAPSHOT_MAX_SIZE (128 << 10)
#define SNAPSHOT_PIECE_SIZE (32 << 10)

/* A deferred sample. `size` bytes of its stack follow. */
struct snapshot_record {
	struct process_record process;
	struct unwind_registers registers;
	__u64 address; /* of the first byte */
	__u64 wanted;  /* the code at which the kernel's own walk ran out of tables, or 0 */
	__u32 size;
	__u32 piece_bytes; /* 0 in the ring. User space puts the piece_records after the stack. */
};
ASSERT_SIZE(struct snapshot_record, 480);

/* More memory for the snapshot with this ticket, which comes later. `size` bytes follow. */
struct piece_record {
	__u32 type;
	__u32 size;
	__u64 ticket;
	__u64 address;
};
ASSERT_SIZE(struct piece_record, 24);

/*
 * When a copy leads to a stack that was not sent, user space notes, by thread ID, the address of
 * the word that points there. The thread's later copies then include that stack.
 */
#define STACK_LINKS 512
