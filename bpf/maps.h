/* The maps, and the globals. User space sets the sizes that depend on the run. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "address_rules.h"
#include "compiler.h"
#include "control.h"
#include "published.h"
#include "sample.h"

const volatile struct sampler_config config = { 0 };
volatile struct sampler_control control = { 0 };

#define HASH_MAP(key_type, value_type)           \
	struct {                                 \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, 1);          \
		__type(key, key_type);           \
		__type(value, value_type);       \
	}

#define SHARED_ARRAY(value_type, length)           \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, length);       \
		__type(key, __u32);                \
		__type(value, value_type);         \
	}

#define PER_CPU_ARRAY(value_type)                        \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY); \
		__uint(max_entries, 1);                  \
		__type(key, __u32);                      \
		__type(value, value_type);               \
	}

/* Two of each: one is filled while user space empties the other. */
HASH_MAP(struct count_key, struct sample_count) counts_0 SEC(".maps"), counts_1 SEC(".maps");
HASH_MAP(__u64, struct stack_chunk) chunks_0 SEC(".maps"), chunks_1 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, MAX_TRACE_FRAMES * sizeof(__u64));
} traces_0 SEC(".maps"), traces_1 SEC(".maps");

#define MAP_OF_EPOCH(name, epoch) ((epoch)&1 ? (void *)&name##_1 : (void *)&name##_0)

/* An enum trace_state for each bucket of each set's `traces`. */
SHARED_ARRAY(__u64, 1) trace_states SEC(".maps");
/* Two for each CPU. */
SHARED_ARRAY(struct cpu_tally, 1) tallies SEC(".maps");

/* The value is unused but for a SELECT_DESCENDANT. */
HASH_MAP(struct selector, struct descendant) selectors SEC(".maps");
HASH_MAP(__u32, struct wait) waits SEC(".maps");

SHARED_ARRAY(struct watch, 1) watches SEC(".maps");
SHARED_ARRAY(struct publication, 1) publications SEC(".maps");
SHARED_ARRAY(__u64, 1) arena SEC(".maps");
SHARED_ARRAY(struct unwind_rule, 1) rules SEC(".maps");
SHARED_ARRAY(struct address_rule_entry, 1) address_rules SEC(".maps");
SHARED_ARRAY(__u64, STACK_LINKS) stack_links SEC(".maps");

/* The first is the collector's. The second has the records of in-stack runtimes' steps. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} ring SEC(".maps"), step_ring SEC(".maps");

static __always_inline void *array_at(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline struct watch *watch_of(__u32 pid)
{
	return array_at(&watches, WATCH_SLOT(pid, config.process_slots));
}

/* By hand: newer compilers turn the builtin into a fetching form, which needs Linux 5.12. */
static __always_inline void atomic_add(volatile __u64 *to, __u64 amount)
{
	asm volatile("lock *(u64 *)(%0 + 0) += %1" : : "r"(to), "r"(amount) : "memory");
}

/*
 * Keeps the reads before it ahead of those after it. x86 does so by itself. BPF has no fence, but
 * an exchange is fully ordered, and on a word of our own stack it is cheap.
 */
static __always_inline void order_reads(void)
{
#if defined(__TARGET_ARCH_arm64) && !LEGACY
	__u64 word = 0;

	__sync_lock_test_and_set(&word, 0);
	asm volatile("" : : "r"(&word) : "memory");
#else
	barrier();
#endif
}
