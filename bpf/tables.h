/* Walking a user stack in the kernel, by the tables that user space has published. */
#pragma once

#include "scratch.h"

#define RULE_CACHE_BITS 10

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

#include "runtime/dispatch.h"
#include "walk_loop.h"

/* Why a lookup found no rule. */
enum {
	NOT_CODE = -1,
	NOT_UPLOADED = -2, /* its page's table is not in the arena */
	NOT_PUBLISHED = -3 /* only user space can tell what it is */
};

/* In place of a rule's index. */
#define OWNED_BY_RUNTIME UNWIND_MAX_RULES
#define FILE_OWNED_BY_RUNTIME (OWNED_BY_RUNTIME + 1)

static __always_inline __u64 arena_cell(__u32 index)
{
	__u64 *cell = array_at(&arena, index);

	return cell ? *cell : 0;
}

static __always_inline __u32 arena_row(__u32 index)
{
	return arena_cell(index / 2) >> (index % 2 * 32);
}

/* A binary search for the last item that starts at or below `wanted`. */
struct search {
	__u64 wanted, first, count;
};

/* Without a branch, the verifier has one path. All values lie below 2^63. */
static __always_inline void search_halve(struct search *search, __u64 middle, __u64 item_size)
{
	__u64 half = search->count / 2, is_above = (__s64)(search->wanted - middle) >> 63;

	OPAQUE(is_above);
	search->first += half * item_size & ~is_above;
	search->count -= half;
}

static long halve_mappings(__u32 step, struct search *search)
{
	search_halve(search, arena_cell(search->first + search->count / 2 * MAPPING_CELLS),
		     MAPPING_CELLS);
	return search->count <= 1;
}

static long halve_rows(__u32 step, struct search *search)
{
	search_halve(search, (__u16)arena_row(search->first + search->count / 2), 1);
	return search->count <= 1;
}

/* The first cell of the last mapping that starts at or below the address. */
__noinline int tables_find_mapping(__u32 first, __u32 count, __u64 address)
{
	struct search search = { address, first, count };

	bpf_loop(MAX_MAPPINGS_LOG2, halve_mappings, &search, 0);
	return (int)search.first;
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
	struct search search = { offset, first, count };

	bpf_loop(UNWIND_PAGE_SHIFT, halve_rows, &search, 0);
	first = search.first;
	row = arena_row(first);
	start = (__u16)row > block ? (__u16)row - block : 0;
	stop = first + 1 < end ? (__u16)arena_row(first + 1) - block : RULE_BLOCK;
	return (union found_rule){ .index = row >> 16,
				   .first = start,
				   .last = (stop < RULE_BLOCK ? stop : RULE_BLOCK) - 1 }
		.word;
}

/* The rule for code that has no table. */
static __always_inline int rule_for_block(__u64 directory)
{
	__u16 index = directory == DIRECTORY_OWNED	  ? OWNED_BY_RUNTIME
		      : directory == DIRECTORY_OWNED_FILE ? FILE_OWNED_BY_RUNTIME
							  : 0;

	return (union found_rule){ .index = index, .last = RULE_BLOCK - 1 }.word;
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
		return rule_for_block(directory);
	page = arena_cell((__u32)directory + (offset >> UNWIND_PAGE_SHIFT));
	if (!page)
		return NOT_UPLOADED;
	return tables_find_row(page, page >> 32, offset & ((1 << UNWIND_PAGE_SHIFT) - 1));
}

struct walk_run {
	struct scratch *scratch;
	struct rule_cache *cache;
};

struct vma_facts {
	__u64 start, end;
	int verdict;
};

static long inspect_vma(struct task_struct *task, struct vm_area_struct *vma,
			struct vma_facts *facts)
{
	facts->start = vma->vm_start;
	facts->end = vma->vm_end;
	facts->verdict = !(vma->vm_flags & VM_EXEC) ? NOT_CODE : vma->vm_file ? NOT_PUBLISHED : 0;
	return 0;
}

/*
 * A JIT maps new code too often for user space to publish each piece, so the kernel is asked about
 * an address that the publication lacks. It answers once in a sample at most.
 * Returns a union found_rule, NOT_CODE or NOT_PUBLISHED.
 */
__noinline int tables_find_new_code(__u32 slot, __u64 address)
{
	struct scratch *scratch = array_at(&scratches, slot);
	struct vma_facts facts = { .verdict = NOT_PUBLISHED };

	if (!scratch)
		return NOT_PUBLISHED;
	if (address < scratch->new_code_start || address >= scratch->new_code_end) {
		if (bpf_find_vma(current_task(), address, inspect_vma, &facts, 0) == -ENOENT)
			return NOT_CODE;
		if (facts.verdict)
			return facts.verdict;
		scratch->new_code_start = facts.start;
		scratch->new_code_end = facts.end;
	}
	return rule_for_block(scratch->publication.owns_new_code ? DIRECTORY_OWNED
								 : DIRECTORY_ANONYMOUS);
}

/* Fills the cache's entry for the current frame. Returns 0, or why there is no rule. */
static __always_inline int cache_rule(struct scratch *scratch, struct cached_rule *cached,
				      __u64 tag)
{
	const struct publication *process = &scratch->publication;
	__u64 address = scratch->walker.walk.address;
	union found_rule found = { tables_find_rule(process->mappings, process->mapping_count,
						    address) };
	const struct unwind_rule *rule;

	if (found.word == NOT_CODE && process->has_jit)
		found.word = tables_find_new_code(scratch->slot, address);
	if (found.word < 0)
		return found.word;
	rule = array_at(&rules, found.index);
	*cached = (struct cached_rule){
		tag,
		found.first,
		found.last,
		{ .kind = UNWIND_RULE_RUNTIME,
		  .flags = found.index == FILE_OWNED_BY_RUNTIME ? UNWIND_FLAG_IN_FILE : 0 }
	};
	if (rule)
		cached->rule = *rule;
	return 0;
}

static __always_inline bool load_address_rule(struct scratch *scratch, __u64 key)
{
	const struct address_rule_entry *entry = array_at(&address_rules, address_rule_slot(key));

	if (!entry)
		return false;
	scratch->current = *entry;
	return (scratch->current.check ^ scratch->current.words[0] ^ scratch->current.words[1]) ==
	       key;
}

/* Puts the rule that user space has found for the current frame into `current`, if there is one. */
__noinline int tables_find_address_rule(__u32 slot)
{
	struct scratch *scratch = array_at(&scratches, slot);
	__u64 address, key, owner, code[CODE_CHECK_SIZE / 8];

	if (!scratch)
		return false;
	address = scratch->walker.walk.address;
	if (scratch->current.rule.kind == UNWIND_RULE_NO_FRAME) {
		__u32 mapping = tables_find_mapping(scratch->publication.mappings,
						    scratch->publication.mapping_count, address);

		key = address_rule_key((__u32)arena_cell(mapping + MAPPING_DIRECTORY),
				       address - arena_cell(mapping + MAPPING_START) +
					       arena_cell(mapping + MAPPING_OFFSET));
	} else {
		user_read(NULL, code, sizeof(code), address - address % CODE_CHECK_SIZE);
		owner = GENERATED_CODE_OWNER(scratch->record.key.pid);
		if (load_address_rule(scratch,
				      address_rule_key(owner, generated_code_place(address, code))))
			return true;
		key = address_rule_key(owner,
				       generated_code_place(address % CODE_CHECK_SIZE, code));
	}
	return load_address_rule(scratch, key);
}

/* Puts the current frame's rule into `current`. Returns whether the kernel has one. */
__noinline int tables_load_rule(struct scratch *scratch, struct rule_cache *cache)
{
	struct cached_rule *cached;
	__u64 address, within, tag;

	if (!scratch || !cache)
		return false;
	address = scratch->walker.walk.address;
	within = address % RULE_BLOCK;
	/*
	 * Return addresses are cached one by one. If they shared a block's entry, as leaves do,
	 * nearby call sites would evict each other.
	 */
	tag = hash_mix(scratch->publication.token * CHUNK_KEY_STEP,
		       scratch->walker.walk.interrupted ? ~(address / RULE_BLOCK) : address);
	cached = &cache->entries[tag >> (64 - RULE_CACHE_BITS)];
	if (cached->tag != tag || within - cached->first > cached->last - cached->first) {
		int missing = cache_rule(scratch, cached, tag);

		if (missing == NOT_UPLOADED)
			scratch->wanted = address;
		if (missing)
			return false;
	}
	scratch->current.rule = cached->rule;
	return !walk_rule_is_missing(&cached->rule) || tables_find_address_rule(scratch->slot);
}

/* A function of its own, so that it is verified once, and not at each pass through the loop. */
__noinline int tables_visit_native(struct scratch *scratch)
{
	return scratch && scratch->current.rule.kind != UNWIND_RULE_RUNTIME &&
	       walker_visit(&scratch->walker, &scratch->current.rule, config.max_depth,
			    &scratch->walker.cache);
}

/* Where user space may know more, this leaves the outcome at UNWIND_CONTINUE. */
static long walk_by_table(__u32 index, struct walk_run *run)
{
	struct scratch *scratch = run->scratch;
	struct walker *walker = &scratch->walker;

	if (!tables_load_rule(scratch, run->cache))
		return 1;
	if (scratch->current.rule.kind != UNWIND_RULE_RUNTIME)
		return !tables_visit_native(scratch);
	return !walker_visit(walker, &scratch->current.rule, config.max_depth, &walker->cache);
}

static long walk_by_frame_pointer(__u32 index, struct walk_run *run)
{
	const struct unwind_rule rule = { .kind = UNWIND_RULE_FRAME_POINTER };
	struct walker *walker = &run->scratch->walker;

	return !walker_visit(walker, &rule, config.max_depth, &walker->cache);
}

static __always_inline const struct publication *find_publication(const struct count_key *key)
{
	for (int way = 0; way < PUBLICATION_WAYS; way++) {
		const struct publication *found = array_at(
			&publications, PUBLICATION_SLOT(key->pid, way, config.process_slots));

		if (found && found->pid == key->pid)
			return found;
	}
	return NULL;
}

/* Whether the copy in the scratch describes the sample's process as it is now. */
static __always_inline bool publication_applies(struct scratch *scratch)
{
	const struct publication *process = &scratch->publication;
	const struct count_key *key = &scratch->record.key;
	const struct watch *watch = watch_of(key->pid);

	if (process->start_time != key->start_time || process->exec_id != key->exec_id ||
	    (process->generation != key->generation && !process->has_jit) || !watch ||
	    process->claims != (__u32)watch->claims)
		return false;
	scratch->walker.runtime.pid = key->pid;
	scratch->walker.runtime.tid = scratch->record.tid;
	return !config.runtimes || !process->owner ||
	       runtime_load(&scratch->walker, RUNTIME_BIT(process->owner & RUNTIME_ID_MASK));
}

/* Returns whether the sample has its user stack; if not, it must be deferred. */
__noinline int tables_walk(__u32 slot)
{
	struct walk_run run = { array_at(&scratches, slot), array_at(&rule_caches, slot) };
	struct scratch *scratch = run.scratch;
	const struct publication *shared;
	struct count_key *key;
	__u64 token;

	if (!scratch || !run.cache)
		return false;
	key = &scratch->record.key;
	shared = find_publication(key);
	if (!shared)
		return false;
	/* If the token is the same before and after, all that was read in between belongs to it. */
	token = FRESH(shared->token);
	order_reads();
	scratch->publication = *shared;
	if (!token || scratch->publication.token != token || !publication_applies(scratch))
		return false;
	scratch->new_code_end = 0;
	walker_start(&scratch->walker, config.hash_seed);
	bpf_loop(WALKER_MAX_STEPS, walk_by_table, &run, 0);
	order_reads();
	if (FRESH(shared->token) != token) {
		walker_clear(&scratch->walker, config.hash_seed);
		return false;
	}
	if (scratch->walker.outcome == UNWIND_CONTINUE)
		return false;
	key->generation = token;
	key->by_tables = true;
	key->outcome = scratch->walker.outcome;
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
	walker_start(&scratch->walker, config.hash_seed);
	bpf_loop(WALKER_MAX_STEPS, walk_by_frame_pointer, &run, 0);
	scratch->record.key.outcome = scratch->walker.outcome;
	user_frames_identify(scratch);
	return 0;
}

#endif
