/* Walking a user stack in the kernel, by the tables that user space has published. */
#pragma once

#include "scratch.h"

#define RULE_CACHE_BITS 10
#define RULE_BLOCK 64

/*
 * Searching costs several times what the step itself does, and the same code keeps coming. An entry
 * has the rule for the bytes from `first` to `last` of one block of one publication's code.
 */
struct rule_cache {
	struct cached_rule {
		__u64 tag;
		__u32 first;
		__u32 last;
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

/* A rule's index, and where in its block it holds. */
union found_rule {
	int word;
	struct {
		__u16 index;
		__u8 first, last;
	};
};

__noinline int tables_find_row(__u32 first, __u32 count, __u32 offset)
{
	__u32 block = offset - offset % RULE_BLOCK, end = first + count, row, start, stop;

	for (int step = 0; step < UNWIND_PAGE_SHIFT && count > 1; step++) {
		__u32 half = count / 2;
		__u32 above = (__s32)(offset - (__u16)arena_row(first + half)) >> 31;

		OPAQUE(above);
		first += half & ~above;
		count -= half;
	}
	row = arena_row(first);
	start = (__u16)row > block ? (__u16)row - block : 0;
	stop = first + 1 < end ? (__u16)arena_row(first + 1) - block : RULE_BLOCK;
	return (union found_rule){ .index = row >> 16,
				   .first = start,
				   .last = (stop < RULE_BLOCK ? stop : RULE_BLOCK) - 1 }
		.word;
}

/* A union found_rule, NOT_CODE or NOT_UPLOADED. */
__noinline int tables_find_rule(__u32 mappings, __u32 count, __u64 address)
{
	__u32 mapping = tables_find_mapping(mappings, count, address);
	__u64 start = arena_cell(mapping + MAPPING_START), offset, directory, page;

	if (address < start || address >= arena_cell(mapping + MAPPING_END))
		return NOT_CODE;
	offset = address - start + arena_cell(mapping + MAPPING_OFFSET);
	directory = arena_cell(mapping + MAPPING_DIRECTORY);
	if (offset >> UNWIND_PAGE_SHIFT >= directory >> 32)
		return (union found_rule){ .last = RULE_BLOCK - 1 }.word;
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
	__u64 address = walk_frame_address(&scratch->walk, rule);
	enum unwind_outcome outcome = UNWIND_MAX_DEPTH;
	bool goes_on = true;

	if (!scratch->leaf)
		scratch->leaf = address;
	else if (frames->depth + 1 >= config.max_depth || !frames_push(frames, address))
		goes_on = false;
	if (goes_on)
		outcome = walk_step(&scratch->walk, rule, &scratch->window);
	scratch->outcome = outcome;
	return FRESH(scratch->outcome) != UNWIND_CONTINUE;
}

/* Leaves the outcome at UNWIND_CONTINUE where user space may know more. */
static __always_inline void walk_stop(struct scratch *scratch, int why)
{
	if (why == NOT_UPLOADED)
		scratch->wanted = scratch->walk.address;
	else if (scratch->leaf && !scratch->publication.has_jit)
		scratch->outcome = scratch->walk.guessed ? UNWIND_CHAIN_END : UNWIND_BAD_FRAME;
}

static long walk_by_table(__u32 index, struct walk_run *run)
{
	struct scratch *scratch = run->scratch;
	const struct publication *process = &scratch->publication;
	__u64 address = scratch->walk.address, within = address % RULE_BLOCK;
	/* A return address has an entry to itself, lest its neighbours keep taking it. */
	__u64 tag = frames_mix(process->token * CHUNK_KEY_STEP,
			       scratch->walk.interrupted ? ~(address / RULE_BLOCK) : address);
	struct cached_rule *cached = &run->cache->entries[tag >> (64 - RULE_CACHE_BITS)];

	if (cached->tag != tag || within - cached->first > cached->last - cached->first) {
		union found_rule found = { tables_find_rule(process->mappings,
							    process->mapping_count, address) };
		const struct unwind_rule *rule =
			found.word < 0 ? NULL : array_at(&rules, found.index);

		if (!rule) {
			walk_stop(scratch, found.word);
			return 1;
		}
		*cached = (struct cached_rule){ tag, found.first, found.last, *rule };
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
	window_clear(&scratch->window);
	scratch->outcome = UNWIND_CONTINUE;
	bpf_loop(MAX_USER_FRAMES + 1, walk_by_table, &run, 0);
	if (FRESH(shared->token) != token) {
		user_frames_clear(scratch);
		return false;
	}
	if (scratch->outcome == UNWIND_CONTINUE)
		return false;
	key->generation = token;
	key->by_tables = true;
	key->outcome = scratch->outcome;
	user_frames_identify(scratch);
	return true;
}

/* For a stack that is deeper than the kernel's own walk goes. */
__noinline int frame_pointer_walk(__u32 slot)
{
	struct walk_run run = { array_at(&scratches, slot), NULL };
	struct scratch *scratch = run.scratch;

	if (!scratch)
		return 0;
	user_frames_clear(scratch);
	walk_start(&scratch->walk);
	window_clear(&scratch->window);
	bpf_loop(MAX_USER_FRAMES + 1, walk_by_frame_pointer, &run, 0);
	scratch->record.key.outcome = scratch->outcome;
	user_frames_identify(scratch);
	return 0;
}

#endif
