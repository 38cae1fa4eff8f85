/*
 * What V8's walker and its half in user space agree on.
 *
 * A frame's ID stands for a site: one function, at one place in its code. The walker only tells
 * sites apart. When it meets a new one it sends a record, and user space reads the names, the
 * inlined calls and the lines from the live process.
 */
#pragma once

#include "runtime.h"
#include "words.h"

/* A pointer to a heap object is its address plus this. A small integer has this bit clear. */
#define V8_HEAP_TAG 1

/* How much of a SharedFunctionInfo holds all the fields that are read. */
#define V8_SHARED_SIZE 64
/* The literal ID of a function that is in no script, such as Array.prototype.map. */
#define V8_NO_LITERAL 0xffffffff

/* The way from an object to its heap's count of full collections. */
struct v8_collection_layout {
	__u16 has_metadata; /* a page's header points to the struct that has `page_heap` */
	__u16 page_heap;
	__u16 heap_isolate;
	__u16 heap_count;     /* 0 if it is not known */
	__u64 collector_size; /* of the function that collects, which is at the entry's `base` */
};

/* What a process's perf map or jitdump file names better than the walker can. */
enum v8_code_log {
	V8_LOGS_NOTHING,
	V8_LOGS_WASM,
	V8_LOGS_ALL, /* regular expressions too */
};

/* What the walker must know of one process. */
struct v8_frame_layout {
	__u64 wasm_frames;   /* a bit for each type of frame that belongs to WebAssembly */
	__u32 builtins_size; /* of the code that is embedded in the executable */
	__u16 function_shared;
	__u16 shared_name;
	__u16 shared_script;
	__u16 shared_literal_id;
	__u16 script_id;
	__u16 code_log; /* enum v8_code_log */
	struct v8_collection_layout collections;
};
ASSERT_SIZE(struct v8_frame_layout, 40);

/* IDs that need no record. */
enum v8_special_id {
	V8_ID_WASM = 1,
};

/* A place in generated code, which V8 frees and moves. */
struct v8_place {
	__u64 address; /* as `walk.address`; 0 for none */
	__u64 check;   /* v8_code_check() at the time of the sample */
};

/* In a record's `detail`. */
enum v8_site_flag {
	V8_SITE_LINES = 1 << 0,
	/* It comes from a copy of the stack, and the function may have moved since the copy. */
	V8_SITE_LATE = 1 << 1,
	V8_SITE_HAS_FUNCTION = 1 << 2,
	/* Of a late site in a built-in function: its context is the one in the frame. */
	V8_SITE_OWN_CONTEXT = 1 << 3,
};

/*
 * In a prologue or an epilogue, only the code's address tells which function is running. All
 * prologues look alike, so other code that takes that address would go unnoticed. That needs a full
 * collection and a compilation first. So such a site's ID changes with each full collection. Not
 * every build lets those be counted, so it also changes this often, in nanoseconds, and user space
 * names it only if the sample is recent.
 */
#define V8_BARE_CODE_PERIOD (1ULL << 27)

struct v8_site_record {
	struct runtime_record header;
	__u64 shared;	/* the function's SharedFunctionInfo; 0 if the frame has none */
	__u64 identity; /* its v8_identity() */
	__u64 worker;	/* the thread's v8_worker() */
	__u64 time;	/* of the sample, if `leaf` may be in a prologue or an epilogue; or 0 */
	/*
	 * Where its heap counts full collections, or 0; and that count at the time of the walk.
	 * Once it has risen the function may be dead, and point to whatever took the place of its
	 * names.
	 */
	__u64 count_address, count;
	/*
	 * `leaf` is where the sample stopped generated code. That code may have no frame yet, or
	 * none any more. The function is then its caller, and stands at `call`.
	 */
	struct v8_place leaf, call;
	/* These two mean something only in the frame of a function that is not optimized. */
	__u64 bytecode;
	__u64 bytecode_offset; /* from the tagged pointer; 0 unless lines are wanted */
};
ASSERT_SIZE(struct v8_site_record, 120);

/*
 * Each worker thread has an isolate, which is a heap of its own. A new one may get the pages of one
 * that has ended, and its functions then have the very same addresses and numbers. So a worker is
 * known by its thread's ID, in the low half, and by a `time` that tells it from a later thread with
 * that ID. The main thread has one isolate throughout, and is 0.
 */
WALK_INLINE __u64 v8_worker(__u32 pid, __u32 tid, __u32 time)
{
	return tid == pid ? 0 : (__u64)time << 32 | tid;
}

/*
 * Tells a function from any other that has had its address in the same isolate. That never reuses
 * a script's ID, and a script numbers its functions.
 */
WALK_INLINE __u64 v8_identity(__u64 script_id, __u32 literal_id, __u64 name)
{
	return literal_id == V8_NO_LITERAL ? name : hash_mix(script_id, literal_id);
}

/* The code around a place. The place is the last byte of `before`. */
struct v8_code_window {
	__u64 before[2];
	__u64 after[2];
};

WALK_INLINE __u64 v8_code_window_start(__u64 address)
{
	return address + 1 - sizeof(struct v8_code_window) / 2;
}

WALK_INLINE __u64 v8_code_check(const struct v8_code_window *code)
{
	return hash_mix(hash_mix(code->before[0] * CHUNK_KEY_STEP, code->before[1]) +
				code->after[0] * CHUNK_KEY_STEP,
			code->after[1]);
}
