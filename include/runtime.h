/*
 * What the BPF programs and user space agree on about language runtimes: which processes have one,
 * how its frames are written in a stack, and how their names travel.
 *
 * A runtime frees and moves its code, so a frame is never identified by an address. Its ID is a
 * hash of what it will read as, or a number that the runtime never reuses.
 */
#pragma once

#include "contract.h"
#include "runtime/list.h"

#define RUNTIME_ID(name) RUNTIME_##name,
enum runtime_id {
	RUNTIME_NONE,
	EACH_RUNTIME(RUNTIME_ID) RUNTIME_COUNT
};

#define RUNTIME_ID_BITS 4
#define RUNTIME_ID_MASK ((1 << RUNTIME_ID_BITS) - 1)
_Static_assert(RUNTIME_COUNT <= RUNTIME_ID_MASK, "too many runtimes");

/* Sets of runtimes are masks of these. */
#define RUNTIME_BIT(id) (1U << (id))
#define RUNTIME_OR_BIT(name) | RUNTIME_BIT(RUNTIME_##name)
#define ALL_RUNTIMES (0 EACH_RUNTIME(RUNTIME_OR_BIT))
#define SIDE_STACK_RUNTIMES (0 EACH_SIDE_STACK_RUNTIME(RUNTIME_OR_BIT))

/*
 * A side stack is a list of words, leaf first, one for each frame. The low bits are an ID. Above
 * them lies a position, such as a line or a bytecode's index, which is 0 without --lines.
 */
#define SIDE_ID_BITS 45
#define SIDE_ID_MASK ((1ULL << SIDE_ID_BITS) - 1)
#define SIDE_POSITION_MASK ((1U << (63 - SIDE_ID_BITS)) - 1)
/* The frame is the outermost of those that one call of the eval loop runs. */
#define SIDE_WORD_ENTRY (1ULL << 63)

/* IDs that stand for no function. */
enum side_special_id {
	SIDE_UNREADABLE = 1, /* a frame whose names are not in memory */
	SIDE_NO_FRAME,	     /* an eval loop whose last frame has returned */
	SIDE_TRUNCATED,	     /* the last word of a walk that did not reach the root */
	SIDE_NO_LOOP,	     /* the last word, if no eval loop runs the outermost frames */
	SIDE_FIRST_ID,
};

/*
 * An in-stack runtime's frame stands among the addresses of the native stack, as a tagged word. No
 * user address has the tag's top bit. The rest of the word, and the second word that may follow
 * it, mean what the runtime wants them to.
 */
#define TAGGED_WORD (1ULL << 63)
#define TAGGED_HAS_SECOND (1ULL << 62)
#define TAGGED_VALUE_BITS (62 - RUNTIME_ID_BITS)
#define TAGGED_VALUE_MASK ((1ULL << TAGGED_VALUE_BITS) - 1)

/* RUNTIME_NONE for a word that is an address. */
static inline enum runtime_id tagged_runtime(__u64 word)
{
	__u32 id = word >> TAGGED_VALUE_BITS & RUNTIME_ID_MASK;

	return (word & TAGGED_WORD) && id < RUNTIME_COUNT ? id : RUNTIME_NONE;
}

#define RUNTIME_DATA_SIZE 240

/*
 * What a walker needs to know of one process. A side-stack runtime's entry is also lent to the
 * process's relatives, which may be loaded elsewhere. So its `base` must lie in the runtime's own
 * file, and its `data` must hold distances from `base`, and no addresses.
 */
struct runtime_process {
	__u64 base;
	__u32 serial; /* differs for each process and runtime that user space has attached */
	__u32 runtime;
	__u64 data[RUNTIME_DATA_SIZE / 8]; /* a struct of the runtime's own */
};
ASSERT_SIZE(struct runtime_process, 16 + RUNTIME_DATA_SIZE);

/*
 * The processes that have a runtime, in an array that user space maps and writes. A process has an
 * entry for each of its runtimes, in any slots of its bucket. A slot's key is written last and
 * cleared first. An entry may be out of date for a moment after an exec, so a walker must check
 * what it reads.
 */
#define RUNTIME_SLOTS 4096
#define RUNTIME_WAYS 8
#define RUNTIME_BUCKET(pid) \
	((((__u32)(pid)*2654435761U) >> 20) % (RUNTIME_SLOTS / RUNTIME_WAYS) * RUNTIME_WAYS)
#define RUNTIME_KEY(pid, runtime) ((__u32)(pid) << RUNTIME_ID_BITS | (runtime))

struct runtime_directory {
	__u32 keys[RUNTIME_SLOTS];
	struct runtime_process processes[RUNTIME_SLOTS];
};

#define RUNTIME_SENT_BUCKETS 4096
#define RUNTIME_SENT_WAYS 4
#define RUNTIME_SENT_KEY(runtime, id) ((id) ^ (__u64)(runtime) << TAGGED_VALUE_BITS)
#define RUNTIME_RECALLED_BUCKETS 4096
#define RUNTIME_THREAD_HINTS 2048
#define RUNTIME_RELATIVES 128

/* What the programs remember between samples. Any of it may be stale, lost or zeroed. */
struct runtime_memory {
	__u64 sent[RUNTIME_SENT_BUCKETS][RUNTIME_SENT_WAYS]; /* IDs that user space was told of */
	__u64 hints[RUNTIME_THREAD_HINTS];		     /* by thread ID */
	/*
	 * For bpf/runtime/recall.h. Half of an entry that another CPU is writing fails the check.
	 */
	struct runtime_recalled {
		__u64 check; /* the key, XOR the ID */
		__u64 id;
	} recalled[RUNTIME_RECALLED_BUCKETS][2];
	struct runtime_relative {
		__u64 key;
		struct runtime_process process; /* `base` counts from the executable's code */
	} relatives[RUNTIME_RELATIVES];
};

/* The start of the record that a walker sends when it first sees an ID. */
struct runtime_record {
	__u32 type; /* RECORD_RUNTIME */
	__u32 pid;
	__u16 runtime;
	__u16 kind; /* this and the next are the runtime's own */
	__u32 detail;
	__u64 id;
};
ASSERT_SIZE(struct runtime_record, 24);
