/* What a runtime's walker needs from its surroundings, in BPF. host_platform.h is its twin. */
#pragma once

#include "scratch.h"

SHARED_ARRAY(struct runtime_memory, 1) runtime_memory SEC(".maps");

/* The verifier checks such a function once, and not at each call. Its pointers may be NULL. */
#define RUNTIME_FUNCTION __noinline

/* All that changes during a walk is in `walker`, so that a loop's body is verified once. */
struct runtime_call {
	struct walker *walker;
	remote_task *remote;
};

#define runtime_config(call) (&config)
#define runtime_shared(call) ((struct runtime_memory *)array_at(&runtime_memory, 0))
#define runtime_stack(call) ((void *)&(call)->walker->cache)
#define runtime_output(call, is_step, record, size) \
	(!bpf_ringbuf_output((is_step) ? &step_ring : &ring, record, size, 0))

/*
 * The callback that runs `body` on another task's memory. It is never called without `remote`, but
 * testing for that tells the compiler so. It then drops the callbacks for the current task from any
 * loops in `body`. New kernels refuse a program that keeps the address of a dead callback.
 */
#define RUNTIME_REMOTE_BODY(body)                                               \
	static long body##_remote(__u32 index, const struct runtime_call *call) \
	{                                                                       \
		const struct runtime_call own = *call;                          \
                                                                                \
		return own.remote ? body(index, &own) : 1;                      \
	}

/*
 * Makes two bpf_loop() callbacks of a loop's body. A program that cannot sleep is refused if it
 * holds the code that reads another task's memory, even where that is dead.
 */
#define RUNTIME_LOOP_BODY(body)                                                   \
	static long body##_current(__u32 index, const struct runtime_call *call)  \
	{                                                                         \
		return body(index, &(struct runtime_call){ call->walker, NULL }); \
	}                                                                         \
	RUNTIME_REMOTE_BODY(body)

/*
 * The same for a long body. The verifier goes through a callback more than once, and through a
 * global function only once. That takes one more of the eight calls that may be nested. OPAQUE
 * keeps the compiler from leaving out an argument that the body does not use.
 */
#define RUNTIME_LONG_LOOP_BODY(body)                                                   \
	__noinline int body##_once(struct walker *walker, __u32 index)                 \
	{                                                                              \
		OPAQUE(index);                                                         \
		return !walker || body(index, &(struct runtime_call){ walker, NULL }); \
	}                                                                              \
	static long body##_current(__u32 index, const struct runtime_call *call)       \
	{                                                                              \
		return body##_once(call->walker, index) != 0;                          \
	}                                                                              \
	RUNTIME_REMOTE_BODY(body)

#define runtime_loop(count, body, call)                               \
	({                                                            \
		struct runtime_call context = *(call);                \
		if (context.remote)                                   \
			bpf_loop(count, body##_remote, &context, 0);  \
		else                                                  \
			bpf_loop(count, body##_current, &context, 0); \
	})

/*
 * A step never reads another task's memory in BPF, so the walker is all that a part needs.
 * Kernels such as 6.12 refuse calls more than eight deep, and a step is the fourth. So parts and
 * loops can be nested four deep.
 */
#define RUNTIME_PART(part)                                                        \
	__noinline __u64 part##_once(struct walker *walker)                       \
	{                                                                         \
		return walker ? part(&(struct runtime_call){ walker, NULL }) : 0; \
	}
#define RUNTIME_PART_OF_WORD(part)                                                      \
	__noinline __u64 part##_once(struct walker *walker, __u64 word)                 \
	{                                                                               \
		return walker ? part(&(struct runtime_call){ walker, NULL }, word) : 0; \
	}
#define runtime_part(part, call, ...) part##_once((call)->walker, ##__VA_ARGS__)

/* Reading another task's memory needs the task, which such a function cannot be given. */
#define RUNTIME_SHARED(name, arguments, ...)                                             \
	WALK_INLINE __u64 name##_body(const struct runtime_call *call, __VA_ARGS__);     \
	__noinline __u64 name##_once(struct walker *walker, __VA_ARGS__)                 \
	{                                                                                \
		return walker ? name##_body(&(struct runtime_call){ walker, NULL },      \
					    RUNTIME_LIST arguments)                      \
			      : 0;                                                       \
	}                                                                                \
	WALK_INLINE __u64 name(const struct runtime_call *call, __VA_ARGS__)             \
	{                                                                                \
		return call->remote ? name##_body(call, RUNTIME_LIST arguments)          \
				    : name##_once(call->walker, RUNTIME_LIST arguments); \
	}                                                                                \
	WALK_INLINE __u64 name##_body(const struct runtime_call *call, __VA_ARGS__)
#define RUNTIME_LIST(...) __VA_ARGS__

#define RUNTIME_UNALIGNED(type) type
