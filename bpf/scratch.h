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
#include "window.h"

static __always_inline bool walk_read(void *reader, __u64 address, void *to, __u32 size)
{
	return user_read(NULL, to, size, address);
}

static __always_inline bool walk_read_ahead(void *window, __u64 address, __u64 *to, __u32 size)
{
	const __u64 *words = window_read(window, NULL, address, size);

	if (!words)
		return false;
	to[0] = words[0];
	if (size > sizeof(*to))
		to[1] = words[1];
	return true;
}

#include "walk.h"

enum {
	LIST_KERNEL,
	LIST_USER,
	LIST_PYTHON,
	LIST_COUNT
};

#define RECENTLY_STORED 64

struct scratch {
	__u64 users;
	__u32 slot;
	__u32 outcome;		      /* of the walk so far */
	struct process_record record; /* holds the sample's time and key */
	struct saved_registers saved;
	struct walk walk;
	__u64 sp;
	__u64 wanted;
	__u64 leaf; /* of the walk so far; its callers are in LIST_USER */
	struct publication publication;
#if !LEGACY
	struct window window;
	struct python_scratch python;
#endif
	__u64 stored[RECENTLY_STORED]; /* stacks that are in the chunks: hash plus epoch */
	struct wait wait;
	struct frames lists[LIST_COUNT];
};

PER_CPU_ARRAY(struct scratch) scratches SEC(".maps");

static __always_inline void user_frames_clear(struct scratch *scratch)
{
	scratch->leaf = 0;
	frames_clear(&scratch->lists[LIST_USER]);
}

/* Puts what our own walk found into the key. */
static __always_inline void user_frames_identify(struct scratch *scratch)
{
	scratch->record.key.leaf = scratch->leaf;
	frames_identify(&scratch->lists[LIST_USER], &scratch->record.key.user, STACK_CHUNKS);
}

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
	/* There is only one where samples are all that runs, and they do not nest. */
	return array_at(&scratches, config.scratch_slots == 1 ? 0 : scratch_claim());
}

static __always_inline void scratch_return(struct scratch *scratch)
{
	if (config.scratch_slots != 1)
		atomic_add(&scratch->users, -1);
}
