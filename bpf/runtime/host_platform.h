/* What a runtime's walker needs from its surroundings, on the host. bpf_platform.h is its twin. */
#pragma once

#include "runtime/host.h"
#include "unwind/host_walker.h"

#define RUNTIME_FUNCTION static inline

struct runtime_call {
	struct walker *walker;
	remote_task *remote;
	const struct runtime_host *host;
};

#define runtime_config(call) ((call)->host->config)
#define runtime_shared(call) ((call)->host->shared)
#define runtime_stack(call) ((void *)(call)->remote)
#define runtime_output(call, is_step, record, size) \
	(call)->host->send((call)->host->context, record, size)

#define RUNTIME_LOOP_BODY(body)
#define RUNTIME_LONG_LOOP_BODY(body)
#define runtime_loop repeat_up_to

#define RUNTIME_PART(part)
#define RUNTIME_PART_OF_WORD(part)
#define runtime_part(part, ...) part(__VA_ARGS__)
#define RUNTIME_SHARED(name, arguments, ...) \
	static inline __u64 name(const struct runtime_call *call, __VA_ARGS__)

/* A corrupted pointer can put a field at any address. */
typedef __u8 loose___u8;
typedef __u16 __attribute__((aligned(1))) loose___u16;
typedef __u32 __attribute__((aligned(1))) loose___u32;
typedef __s32 __attribute__((aligned(1))) loose___s32;
typedef __u64 __attribute__((aligned(1))) loose___u64;
#define RUNTIME_UNALIGNED(type) loose_##type
