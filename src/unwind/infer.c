/*
 * Nothing says where the functions of table-less code start, so each start is a hypothesis.
 *
 * 1. Decode the code in a line.
 * 2. Going backwards from each return, find the height that the stack must have to get there.
 * 3. At each instruction that nothing has reached yet, suppose that it is a case of the last
 *    indirect jump, or else that it starts a function. Follow every path from there. Keep the
 *    result only if no path contradicts it, and something bears it out: it is called, or returns
 *    with the stack balanced, or joins proven code, or makes its calls with the stack aligned.
 *
 * That takes milliseconds for a page. A large program without tables has thousands of pages, and is
 * sampled at a few addresses in each, so it is left to examine.c, as is all that cannot be proven.
 */
#include "unwind/infer.h"

#include <elf.h>
#include <string.h>

#include "unwind/listing.h"

#define MAX_CODE_SECTIONS 16
#define MAX_INFERRED_SEGMENT (2 << 20)
#define MAX_INFERRED_GAPS 4096 /* bytes, in a page of a larger segment */

/* What a stretch of code, followed under one supposition, says for it and against it. */
struct evidence {
	size_t first_tried;
	bool contradicted;
	bool confirmed;	     /* it joins code whose state is known, or returns */
	bool returns;	     /* or joins code that an earlier hypothesis proved */
	bool lost;	     /* a path could not be followed to its end */
	bool jumps_at_entry; /* with nothing on the stack, as a tail call does */
	bool loops;	     /* or its paths meet */
	bool jumps_away;
	unsigned aligned_calls, misaligned_calls;
};

struct analysis {
	struct listing code;
	/* The current hypothesis. */
	ARRAY(uint32_t) tried, pending, pending_calls;
};

static bool is_code_section(const struct elf_section *section)
{
	return (section->flags & SHF_EXECINSTR) && section->type != SHT_NOBITS;
}

static void reach(struct analysis *analysis, uint32_t index, struct frame_state state,
		  struct evidence *evidence)
{
	struct node *node = index == NO_NODE ? NULL : &analysis->code.nodes.items[index];

	if (!node || node->status == NODE_ROOT)
		return;
	if (node->status == NODE_UNREACHED) {
		node->status = NODE_TRIED;
		node->state = state;
		node->tried_at = analysis->tried.len;
		array_push(&analysis->tried, index);
		array_push(&analysis->pending, index);
	} else if (memcmp(&node->state, &state, sizeof(state)) != 0) {
		evidence->contradicted = true;
	} else if (node->status == NODE_PROVEN || node->tried_at < evidence->first_tried) {
		evidence->confirmed = true;
		evidence->returns |= node->status == NODE_PROVEN;
	} else {
		evidence->loops = true;
	}
}

static void note_call(const struct analysis *analysis, const struct frame_state *state,
		      struct evidence *evidence)
{
	if (analysis->code.draft->abi->machine == EM_AARCH64 && !state->lr_saved)
		evidence->contradicted = true;
	else if (state->height == HEIGHT_UNKNOWN || state->height % STACK_ALIGNMENT == 0)
		evidence->aligned_calls++;
	else
		evidence->misaligned_calls++;
}

static void visit(struct analysis *analysis, uint32_t index, struct evidence *evidence)
{
	const struct node *node = &analysis->code.nodes.items[index];
	struct frame_state state = node->state;
	bool is_empty = state.height == analysis->code.entry.height && !state.lr_saved;
	enum flow flow = node->instruction.flow;

	if (flow == FLOW_INVALID || !draft_spend(analysis->code.draft, 4) ||
	    (node->is_called && !is_empty)) {
		evidence->contradicted = true;
	} else if (flow == FLOW_RETURN) {
		evidence->confirmed = evidence->returns = true;
		evidence->contradicted |= !is_empty;
	} else if (flow == FLOW_CALL) {
		note_call(analysis, &state, evidence);
		array_push(&analysis->pending_calls, index);
	} else if (frame_state_apply(&state, analysis->code.draft->abi, &node->instruction)) {
		evidence->jumps_away |= flow >= FLOW_JUMP && node->target == NO_NODE;
		evidence->jumps_at_entry |= is_empty && flow >= FLOW_JUMP;
		reach(analysis, listing_next(&analysis->code, index), state, evidence);
		reach(analysis, node->target, state, evidence);
	} else {
		evidence->lost = true;
	}
}

/* Follows every path from a node as far as its next call. */
static struct evidence follow(struct analysis *analysis, uint32_t index, struct frame_state state)
{
	struct evidence evidence = { .first_tried = analysis->tried.len };

	analysis->pending.len = 0;
	reach(analysis, index, state, &evidence);
	while (analysis->pending.len && !evidence.contradicted)
		visit(analysis, analysis->pending.items[--analysis->pending.len], &evidence);
	return evidence;
}

static void settle(struct analysis *analysis, size_t first_tried, enum node_status status)
{
	while (analysis->tried.len > first_tried)
		analysis->code.nodes.items[analysis->tried.items[--analysis->tried.len]].status =
			status;
}

static bool calls_are_aligned(const struct evidence *evidence)
{
	return evidence->aligned_calls && evidence->aligned_calls >= evidence->misaligned_calls;
}

/*
 * Goes on past each call, once all that other paths reach has its state. The call may never
 * return, so what follows it is dropped unless it bears the state out.
 */
static void follow_calls(struct analysis *analysis, struct evidence *whole)
{
	while (analysis->pending_calls.len && !whole->contradicted) {
		size_t call_count = --analysis->pending_calls.len;
		uint32_t call = analysis->pending_calls.items[call_count];
		struct frame_state state = analysis->code.nodes.items[call].state;
		bool is_doubtful, holds;
		uint32_t next = listing_after_call(&analysis->code, call, &is_doubtful);
		struct evidence part;

		if (next == NO_NODE || analysis->code.nodes.items[next].status != NODE_UNREACHED)
			continue;
		part = follow(analysis, next, state);
		holds = analysis->code.nodes.items[next].needed_height != HEIGHT_UNKNOWN ||
			calls_are_aligned(&part) ||
			(part.jumps_at_entry && state.height != analysis->code.entry.height);
		/* As where a thread repeats its last system call for ever. */
		holds |= part.loops && !part.jumps_away && !part.lost && !part.misaligned_calls &&
			 analysis->code.nodes.items[next].instruction.flow != FLOW_PADDING;
		if (part.contradicted || !(part.confirmed || (holds && !is_doubtful))) {
			settle(analysis, part.first_tried, NODE_UNREACHED);
			analysis->pending_calls.len = call_count;
			whole->lost |= !is_doubtful && (part.contradicted || part.lost);
			continue;
		}
		whole->lost |= part.lost;
		whole->aligned_calls += part.aligned_calls;
		whole->misaligned_calls += part.misaligned_calls;
		whole->confirmed |= part.returns;
	}
}

/* Linkers put traps between functions. Within one, compilers align with no-ops. */
static bool follows_filler(const struct analysis *analysis, uint32_t index)
{
	const struct node *node = &analysis->code.nodes.items[index];

	return index && node[-1].instruction.flow == FLOW_TRAP && node[-1].instruction.size == 1 &&
	       (analysis->code.draft->code_start + node->offset) % 16 == 0;
}

/* `is_likely`: it takes no more than the lack of anything against it. */
static bool try_hypothesis(struct analysis *analysis, uint32_t index, struct frame_state state,
			   bool is_likely)
{
	const struct node *node = &analysis->code.nodes.items[index];
	bool is_entry = state.height == analysis->code.entry.height, holds = node->is_called;
	struct evidence evidence;

	if (node->needed_height != HEIGHT_UNKNOWN && state.height != HEIGHT_UNKNOWN) {
		if (node->needed_height != state.height && !node->is_called)
			return false;
		holds = true;
	}
	analysis->pending_calls.len = 0;
	evidence = follow(analysis, index, state);
	follow_calls(analysis, &evidence);
	holds |= !evidence.lost &&
		 (evidence.confirmed || is_likely || (evidence.jumps_at_entry && !is_entry));
	holds |= is_entry && calls_are_aligned(&evidence) &&
		 (!evidence.lost || listing_has_prologue(&analysis->code, index));
	holds |= is_entry && follows_filler(analysis, index);
	holds &= !evidence.contradicted;
	settle(analysis, 0, holds ? NODE_PROVEN : NODE_UNREACHED);
	return holds;
}

/* A library may name any function as its entry, so one that returns is no root. */
static void mark_program_entry(struct analysis *analysis)
{
	const struct draft *draft = analysis->code.draft;
	uint32_t index = listing_find(&analysis->code, draft->layout->entry - draft->code_start);
	const struct node *nodes = analysis->code.nodes.items;
	bool has_called = false;

	if (index == NO_NODE || nodes[index].is_called ||
	    (nodes[index].needed_height == analysis->code.entry.height &&
	     !nodes[index].calls_crossed && nodes[index].instruction.fp.action != REGISTER_WRITTEN))
		return;
	/* Aligning the stack looks like a prologue, but no other function starts before a call. */
	do {
		analysis->code.nodes.items[index].status = NODE_ROOT;
		has_called |= nodes[index].instruction.flow == FLOW_CALL;
		index = listing_next(&analysis->code, index);
	} while (index != NO_NODE && !nodes[index].is_called &&
		 !(has_called && listing_has_prologue(&analysis->code, index)));
}

/* The first pass takes only what is called: the surest, and the other passes build on it. */
static void try_all(struct analysis *analysis, bool only_called)
{
	const struct node *jump = NULL;

	for (uint32_t i = 0; i < analysis->code.nodes.len; i++) {
		const struct node *node = &analysis->code.nodes.items[i];
		enum flow flow = node->instruction.flow;
		bool starts_block = !i || listing_next(&analysis->code, i - 1) == NO_NODE ||
				    node[-1].instruction.flow == FLOW_PADDING ||
				    (node[-1].instruction.flow == FLOW_CALL &&
				     (node->is_referenced || node->instruction.sp_change < 0 ||
				      node->needed_height != HEIGHT_UNKNOWN));

		if (node->is_called)
			jump = NULL;
		if (node->status == NODE_UNREACHED && flow != FLOW_PADDING && flow < FLOW_TRAP &&
		    (node->is_called || (starts_block && !only_called))) {
			bool is_function = listing_has_prologue(&analysis->code, i);
			bool may_be_case = jump && !is_function &&
					   node->needed_height != analysis->code.entry.height;

			if (!may_be_case || !try_hypothesis(analysis, i, jump->state, false))
				try_hypothesis(analysis, i, analysis->code.entry,
					       node->is_referenced && !jump);
			if (is_function && node->status == NODE_PROVEN)
				jump = NULL;
		}
		if (flow == FLOW_INDIRECT_JUMP && node->status == NODE_PROVEN &&
		    node->state.height != analysis->code.entry.height)
			jump = node;
	}
}

static void fill_nodes(const struct analysis *analysis)
{
	struct draft *draft = analysis->code.draft;

	array_for_each(node, &analysis->code.nodes) {
		uint64_t address = draft->code_start + node->offset;
		struct unwind_rule rule = UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME);

		if (node->status == NODE_PROVEN)
			rule = frame_state_rule(&node->state, draft->abi);
		else if (node->status == NODE_ROOT)
			rule = UNWIND_RULE_OF(UNWIND_RULE_ROOT);
		else if (node->instruction.flow == FLOW_PADDING ||
			 node->instruction.flow == FLOW_TRAP)
			continue;
		draft_fill(draft, address, address + node->instruction.size, rule);
	}
}

static void fill_section(struct draft *draft, const struct elf_section *section)
{
	struct analysis analysis = { .code = listing_of_gaps(draft, section) };

	mark_program_entry(&analysis);
	try_all(&analysis, true);
	try_all(&analysis, false);
	fill_nodes(&analysis);
	if (draft->work <= 0)
		draft_fill(draft, 0, UINT64_MAX, UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME));
	listing_deinit(&analysis.code);
	array_deinit(&analysis.tried);
	array_deinit(&analysis.pending);
	array_deinit(&analysis.pending_calls);
}

static bool is_worth_inferring(const struct draft *draft)
{
	uint64_t blank = 0;

	if (draft->segment_size <= MAX_INFERRED_SEGMENT ||
	    draft->layout->entry - draft->start < draft->end - draft->start)
		return true;
	for (uint64_t start, end = 0; draft_next_long_gap(draft, &start, &end);)
		blank += end - start;
	return blank <= MAX_INFERRED_GAPS;
}

void infer_fill(struct draft *draft)
{
	const struct elf_section whole = { .address = draft->code_start,
					   .size = draft->code_end - draft->code_start };
	size_t count = 0;

	if (!is_worth_inferring(draft)) {
		draft_fill(draft, 0, UINT64_MAX, UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME));
		return;
	}
	/* A segment may hold data too, which would take long to disprove. */
	array_for_each(section, &draft->layout->sections) {
		uint64_t start = draft->start, end = draft->end;

		if (is_code_section(section) && section_intersect(section, &start, &end) &&
		    count++ < MAX_CODE_SECTIONS)
			fill_section(draft, section);
	}
	if (!count || count > MAX_CODE_SECTIONS)
		fill_section(draft, &whole);
}

bool infer_has_missing_code(const struct draft *draft)
{
	const struct elf_section *text = elf_find_section(draft->layout, ".text");

	for (uint64_t start, next = 0; draft_next_long_gap(draft, &start, &next);) {
		uint64_t end = next;

		if ((!text || section_intersect(text, &start, &end)) &&
		    end - start >= DRAFT_LONG_GAP)
			return true;
	}
	return false;
}
