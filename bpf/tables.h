/* Walking a user stack in the kernel, by the tables that user space has published. */
#pragma once

#include "scratch.h"

#define RULE_CACHE_BITS 10

/* Searching costs several times what the step itself does, and the same addresses keep coming. */
struct rule_cache {
	struct cached_rule {
		__u64 address;
		__u64 token;
		struct unwind_rule rule;
	} entries[1 << RULE_CACHE_BITS];
};

PER_CPU_ARRAY(struct rule_cache) rule_caches SEC(".maps");

#if !LEGACY

enum {
	NOT_CODE = -1,
	NOT_UPLOADED = -2
};

static __always_inline __u64 arena_cell(__u32 index)
{
	__u64 *cell = array_at(&arena, index);

	return cell ? *cell : 0;
}

static __always_inline __u32 arena_row(__u32 index)
{
	return arena_cell(index / 2) >> (index % 2 * 32);
}

/* The first cell of the last mapping that starts at or below the address. */
__noinline int tables_find_mapping(__u32 first, __u32 count, __u64 address)
{
	for (int step = 0; step < MAX_MAPPINGS_LOG2 && count > 1; step++) {
		__u32 half = count / 2;
		/* All ones if the probe lies above. Without a branch, the verifier has one path. */
		__u32 above = (__s64)(address - arena_cell(first + half * MAPPING_CELLS)) >> 63;

		OPAQUE(above);
		first += half * MAPPING_CELLS & ~above;
		count -= half;
	}
	return (int)first;
}

__noinline int tables_find_row(__u32 first, __u32 count, __u32 offset)
{
	for (int step = 0; step < UNWIND_PAGE_SHIFT && count > 1; step++) {
		__u32 half = count / 2;
		__u32 above = (__s32)(offset - (__u16)arena_row(first + half)) >> 31;

		OPAQUE(above);
		first += half & ~above;
		count -= half;
	}
	return (int)(arena_row(first) >> 16);
}

/* The rule's index, NOT_CODE or NOT_UPLOADED. */
__noinline int tables_find_rule(__u32 mappings, __u32 count, __u64 address)
{
	__u32 mapping = tables_find_mapping(mappings, count, address);
	__u64 start = arena_cell(mapping + MAPPING_START), offset, directory, page;

	if (address < start || address >= arena_cell(mapping + MAPPING_END))
		return NOT_CODE;
	offset = address - start + arena_cell(mapping + MAPPING_OFFSET);
	directory = arena_cell(mapping + MAPPING_DIRECTORY);
	if (offset >> UNWIND_PAGE_SHIFT >= directory >> 32)
		return 0;
	page = arena_cell((__u32)directory + (offset >> UNWIND_PAGE_SHIFT));
	if (!page)
		return NOT_UPLOADED;
	return tables_find_row(page, page >> 32, offset & ((1 << UNWIND_PAGE_SHIFT) - 1));
}

struct walk_run {
	struct scratch *scratch;
	struct rule_cache *cache;
};

/* Records the current frame and steps to its caller. Returns 1 to end the loop. */
static __always_inline long walk_frame(struct scratch *scratch, const struct unwind_rule *rule)
{
	struct frames *frames = &scratch->lists[LIST_USER];
	enum unwind_outcome outcome = UNWIND_MAX_DEPTH;

	if (frames->depth < config.max_depth &&
	    frames_push(frames, walk_frame_address(&scratch->walk, rule)))
		outcome = walk_step(&scratch->walk, rule, NULL);
	scratch->outcome = outcome;
	return FRESH(scratch->outcome) != UNWIND_CONTINUE;
}

/* Leaves the outcome at UNWIND_CONTINUE where user space may know more. */
static __always_inline void walk_stop(struct scratch *scratch, int why)
{
	if (why == NOT_UPLOADED)
		scratch->wanted = scratch->walk.address;
	else if (scratch->lists[LIST_USER].depth && !scratch->publication.has_jit)
		scratch->outcome = scratch->walk.guessed ? UNWIND_CHAIN_END : UNWIND_BAD_FRAME;
}

static long walk_by_table(__u32 index, struct walk_run *run)
{
	struct scratch *scratch = run->scratch;
	const struct publication *process = &scratch->publication;
	__u64 address = scratch->walk.address;
	__u64 slot = (address ^ process->token) * 0x9e3779b97f4a7c15ULL >> (64 - RULE_CACHE_BITS);
	struct cached_rule *cached = &run->cache->entries[slot];

	if (cached->address != address || cached->token != process->token) {
		int found = tables_find_rule(process->mappings, process->mapping_count, address);
		const struct unwind_rule *rule = array_at(&rules, found);

		if (!rule) {
			walk_stop(scratch, found);
			return 1;
		}
		cached->address = address;
		cached->token = process->token;
		cached->rule = *rule;
	}
	return walk_frame(scratch, &cached->rule);
}

static long walk_by_frame_pointer(__u32 index, struct walk_run *run)
{
	const struct unwind_rule rule = { .kind = UNWIND_RULE_FRAME_POINTER };

	return walk_frame(run->scratch, &rule);
}

static __always_inline const struct publication *find_publication(const struct count_key *key)
{
	for (int way = 0; way < PUBLICATION_WAYS; way++) {
		const struct publication *found =
			array_at(&publications, PUBLICATION_SLOT(key->pid, way));

		if (found && found->pid == key->pid)
			return found;
	}
	return NULL;
}

/* Returns whether the sample has its user stack; if not, it must be deferred. */
__noinline int tables_walk(__u32 slot)
{
	struct walk_run run = { array_at(&scratches, slot), array_at(&rule_caches, slot) };
	struct scratch *scratch = run.scratch;
	const struct publication *shared;
	struct publication *process;
	struct count_key *key;
	__u64 token;

	if (!scratch || !run.cache)
		return false;
	key = &scratch->record.key;
	shared = find_publication(key);
	if (!shared)
		return false;
	token = FRESH(shared->token);
	barrier();
	process = &scratch->publication;
	*process = *shared;
	if (!token || process->token != token || process->start_time != key->start_time ||
	    process->exec_id != key->exec_id || process->generation != key->generation)
		return false;
	walk_start(&scratch->walk);
	scratch->outcome = UNWIND_CONTINUE;
	bpf_loop(MAX_USER_FRAMES + 1, walk_by_table, &run, 0);
	if (FRESH(shared->token) != token) {
		frames_clear(&scratch->lists[LIST_USER]);
		return false;
	}
	if (scratch->outcome == UNWIND_CONTINUE)
		return false;
	key->generation = token;
	key->by_tables = true;
	key->outcome = scratch->outcome;
	frames_identify(&scratch->lists[LIST_USER], &key->user, STACK_CHUNKS);
	return true;
}

/* For a stack that is deeper than the kernel's own walk goes. */
__noinline int frame_pointer_walk(__u32 slot)
{
	struct walk_run run = { array_at(&scratches, slot), NULL };
	struct scratch *scratch = run.scratch;

	if (!scratch)
		return 0;
	frames_clear(&scratch->lists[LIST_USER]);
	walk_start(&scratch->walk);
	bpf_loop(MAX_USER_FRAMES + 1, walk_by_frame_pointer, &run, 0);
	scratch->record.key.outcome = scratch->outcome;
	frames_identify(&scratch->lists[LIST_USER], &scratch->record.key.user, STACK_CHUNKS);
	return 0;
}

#endif
