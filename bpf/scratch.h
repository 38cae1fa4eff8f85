/*
 * What a program holds while it works: a generation of the maps, and memory for one sample.
 *
 * User space ends an epoch by raising control.epoch and waiting until no CPU's tally shows a
 * program running in the old one. That takes microseconds, where swapping an inner map waits for
 * an RCU grace period.
 */
#pragma once

#include "frames.h"
#include "python_scratch.h"
#include "task.h"

static __always_inline bool walk_read(void *reader, __u64 address, void *to, __u32 size)
{
	return user_read(NULL, to, size, address);
}

#include "walk.h"

enum {
	LIST_KERNEL,
	LIST_USER,
	LIST_PYTHON,
	LIST_COUNT
};

struct scratch {
	__u64 users;
	__u32 slot;
	__u32 outcome;		      /* of the walk so far */
	struct process_record record; /* holds the sample's time and key */
	struct saved_registers saved;
	struct walk walk;
	__u64 sp;
	__u64 wanted;
	struct publication publication;
	struct wait wait;
#if !LEGACY
	struct python_scratch python;
#endif
	struct frames lists[LIST_COUNT];
};

PER_CPU_ARRAY(struct scratch) scratches SEC(".maps");

struct turn {
	struct cpu_tally *tally;
	__u64 time;
	__u32 epoch;
};

static __always_inline bool turn_try(struct turn *turn)
{
	turn->epoch = control.epoch;
	turn->tally = array_at(&tallies, bpf_get_smp_processor_id() * 2 + (turn->epoch & 1));
	if (!turn->tally)
		return false;
	atomic_add(&turn->tally->running, 1);
	if (control.epoch == turn->epoch && control.enabled)
		return true;
	atomic_add(&turn->tally->running, -1);
	return false;
}

static __always_inline bool turn_begin(struct turn *turn)
{
	/* The second try is for an epoch that ended during the first. */
	if (!turn_try(turn) && !turn_try(turn))
		return false;
	turn->time = bpf_ktime_get_ns();
	return true;
}

static __always_inline void turn_end(struct turn *turn)
{
	atomic_add(&turn->tally->run_ns, bpf_ktime_get_ns() - turn->time);
	atomic_add(&turn->tally->running, -1);
}

/*
 * A sample can interrupt a tracepoint's program, and a uprobe's can be preempted, so a CPU has
 * several. Returns the slot, or -1.
 */
__noinline int scratch_claim(void)
{
	for (__u32 slot = 0; slot < MAX_SCRATCH_SLOTS && slot < config.scratch_slots; slot++) {
		struct scratch *scratch = array_at(&scratches, slot);

		if (!scratch)
			break;
		atomic_add(&scratch->users, 1);
		if (FRESH(scratch->users) == 1) {
			scratch->slot = slot;
			return (int)slot;
		}
		atomic_add(&scratch->users, -1);
	}
	return -1;
}

static __always_inline struct scratch *scratch_take(void)
{
	return array_at(&scratches, scratch_claim());
}

static __always_inline void scratch_return(struct scratch *scratch)
{
	atomic_add(&scratch->users, -1);
}
