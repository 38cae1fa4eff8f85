/*
 * What a program holds while it works: an epoch's set of maps, and memory for one sample.
 *
 * User space ends an epoch by raising control.epoch and waiting until no CPU's tally shows a
 * program running in the old one. That takes microseconds, where swapping an inner map waits for
 * an RCU grace period.
 */
#pragma once

#include "task.h"

#include "block_cache.h"

static __always_inline bool walk_read(void *reader, __u64 address, void *to, __u32 size)
{
	return user_read(NULL, to, size, address);
}

static __always_inline bool walk_read_ahead(void *cache, __u64 address, __u64 *to, __u32 size)
{
	const __u64 *words = block_cache_read(cache, NULL, address, size);

	if (!words)
		return false;
	to[0] = words[0];
	if (size > sizeof(*to))
		to[1] = words[1];
	return true;
}

#include "walker.h"

#define RECENTLY_STORED 64

enum walk_result {
	WALK_NOT_TRIED,
	WALK_FAILED,
	WALK_DONE,
};

struct scratch {
	__u64 users;
	__u32 slot;
	__u32 walk_result;	      /* of an extension's walk by tables */
	__u32 place;		      /* an enum sample_place */
	__u64 caller;		      /* the context of a program that is calling extensions */
	struct process_record record; /* holds the sample's time and key */
	struct saved_registers saved;
	__u64 sp;
	__u64 wanted;
	struct publication publication;
	struct address_rule_entry current;  /* its rule is the current frame's */
	__u64 new_code_start, new_code_end; /* anonymous code that the publication lacks */
	__u64 stored[RECENTLY_STORED];	    /* stacks that are in the chunks: hash plus epoch */
	struct wait wait;
	struct walker walker;
};

PER_CPU_ARRAY(struct scratch) scratches SEC(".maps");

/* Puts what our own walk found into the key. */
static __always_inline void user_frames_identify(struct scratch *scratch)
{
	scratch->record.key.leaf = scratch->walker.leaf;
	word_list_identify(&scratch->walker.lists[LIST_USER], &scratch->record.key.user,
			   STACK_CHUNKS);
}

/* While a program has this, user space does not drain the maps of its epoch. */
struct epoch_hold {
	struct cpu_tally *tally;
	__u64 time;
	__u32 epoch;
	void *hooks;   /* for a program that takes extensions to set: its table of them */
	bool is_event; /* see `lacks_table_walk` in struct sampler_config */
};

static __always_inline bool hold_try(struct epoch_hold *hold)
{
	hold->epoch = control.epoch;
	hold->tally = array_at(&tallies, bpf_get_smp_processor_id() * 2 + (hold->epoch & 1));
	if (!hold->tally)
		return false;
	atomic_add(&hold->tally->running, 1);
	if (control.epoch == hold->epoch && control.enabled)
		return true;
	atomic_add(&hold->tally->running, -1);
	return false;
}

static __always_inline bool hold_begin(struct epoch_hold *hold)
{
	bool has_begun = hold_try(hold);

	/* The second try is for an epoch that ended during the first. */
	if (!has_begun && !hold_try(hold))
		return false;
	hold->time = bpf_ktime_get_ns();
	hold->hooks = NULL;
	hold->is_event = false;
	return true;
}

static __always_inline void hold_end(struct epoch_hold *hold)
{
	atomic_add(&hold->tally->run_ns, bpf_ktime_get_ns() - hold->time);
	atomic_add(&hold->tally->running, -1);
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
