/*
 * Nothing says where the functions of table-less code start, so each start is a hypothesis.
 *
 * 1. Decode the code in a line.
 * 2. Going backwards from each return, find the height that the stack must have to get there.
 * 3. At each instruction that nothing has reached yet, suppose that it is a case of the last
 *    indirect jump, or else that it starts a function. Follow every path from there. Keep the
 *    result only if no path contradicts it, and something bears it out: it is called, or returns
 *    with the stack balanced, or joins proven code, or makes its calls with the stack aligned.
 * 4. In what is left, find the code that runs with a frame pointer of its own.
 */
#include "unwind/infer.h"

#include <elf.h>
#include <string.h>

#include "unwind/listing.h"

#define MAX_CODE_SECTIONS 16
#define MIN_MISSING_RUN 256
#define REALIGNMENT_REACH 16 /* instructions, from the realignment to the frame pointer */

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
	if (analysis->code.canvas->abi->machine == EM_AARCH64 && !state->lr_saved)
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

	if (flow == FLOW_INVALID || !canvas_spend(analysis->code.canvas, 4) ||
	    (node->is_called && !is_empty)) {
		evidence->contradicted = true;
	} else if (flow == FLOW_RETURN) {
		evidence->confirmed = evidence->returns = true;
		evidence->contradicted |= !is_empty;
	} else if (flow == FLOW_CALL) {
		note_call(analysis, &state, evidence);
		array_push(&analysis->pending_calls, index);
	} else if (frame_state_apply(&state, analysis->code.canvas->abi, &node->instruction)) {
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
	       (analysis->code.canvas->code_start + node->offset) % 16 == 0;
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
	const struct canvas *canvas = analysis->code.canvas;
	uint32_t index = listing_find(&analysis->code, canvas->layout->entry - canvas->code_start);
	const struct node *nodes = analysis->code.nodes.items;

	if (index == NO_NODE || nodes[index].is_called ||
	    (nodes[index].needed_height == analysis->code.entry.height &&
	     !nodes[index].calls_crossed && nodes[index].instruction.fp.action != REGISTER_WRITTEN))
		return;
	do {
		analysis->code.nodes.items[index].status = NODE_ROOT;
		index = listing_next(&analysis->code, index);
	} while (index != NO_NODE && !nodes[index].is_called &&
		 !listing_has_prologue(&analysis->code, index));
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

static void reach_framed(struct analysis *analysis, uint32_t index)
{
	struct node *node = index == NO_NODE ? NULL : &analysis->code.nodes.items[index];

	if (node && node->status == NODE_UNREACHED && !node->is_called) {
		node->status = NODE_FRAMED;
		array_push(&analysis->pending, index);
	}
}

/* `push %rbp; mov %rsp,%rbp` or its like, unless that is gcc's copy on a realigned stack. */
static bool sets_frame_pointer(const struct listing *code, uint32_t index)
{
	const struct instruction *set = &code->nodes.items[index].instruction;
	const struct instruction *save = &code->nodes.items[index - 1].instruction;

	if (set->fp.action != REGISTER_SET_TO_SP || save->fp.action != REGISTER_STORED ||
	    save->fp.offset - save->sp_change != set->fp.offset)
		return false;
	for (uint32_t i = index;
	     i && index - i < REALIGNMENT_REACH && listing_next(code, i - 1) == i; i--) {
		if (code->nodes.items[i - 1].instruction.loses_sp)
			return false;
	}
	return true;
}

/* Laxer than for a proof: here an odd number of pushes before a call is no sign of a prologue. */
static bool may_start_function(const struct listing *code, uint32_t index)
{
	const struct node *node = &code->nodes.items[index];

	return node->needed_height == code->entry.height ||
	       ((node->instruction.flow == FLOW_PADDING || node->instruction.sp_change) &&
		listing_has_prologue(code, index));
}

/*
 * V8's built-in functions do too much to the stack to be proven. But from where code sets its
 * frame pointer to where it changes it, following that pointer skips no caller.
 */
static void mark_framed(struct analysis *analysis)
{
	const struct listing *code = &analysis->code;

	analysis->pending.len = 0;
	for (uint32_t i = 1; i < code->nodes.len; i++) {
		if (sets_frame_pointer(code, i))
			reach_framed(analysis, listing_next(code, i));
	}
	while (analysis->pending.len) {
		uint32_t index = analysis->pending.items[--analysis->pending.len];
		const struct node *node = &code->nodes.items[index];
		uint32_t next = listing_next(code, index);

		if (node->instruction.fp.action > REGISTER_STORED)
			continue;
		reach_framed(analysis, node->target);
		if (next != NO_NODE &&
		    (node->instruction.flow != FLOW_CALL || !may_start_function(code, next)))
			reach_framed(analysis, next);
	}
}

static void paint_nodes(const struct analysis *analysis)
{
	struct canvas *canvas = analysis->code.canvas;

	array_for_each(node, &analysis->code.nodes) {
		uint64_t address = canvas->code_start + node->offset;
		struct unwind_rule rule = UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME);

		if (node->status == NODE_PROVEN)
			rule = frame_state_rule(&node->state, canvas->abi);
		else if (node->status == NODE_FRAMED)
			rule = UNWIND_RULE_OF(UNWIND_RULE_FRAME_POINTER);
		else if (node->status == NODE_ROOT)
			rule = UNWIND_RULE_OF(UNWIND_RULE_ROOT);
		else if (node->instruction.flow == FLOW_PADDING ||
			 node->instruction.flow == FLOW_TRAP)
			continue;
		canvas_paint(canvas, address, address + node->instruction.size, rule);
	}
}

static void paint_section(struct canvas *canvas, const struct elf_section *section)
{
	struct analysis analysis = { .code = listing_of_gaps(canvas, section) };

	mark_program_entry(&analysis);
	try_all(&analysis, true);
	try_all(&analysis, false);
	mark_framed(&analysis);
	paint_nodes(&analysis);
	if (canvas->work <= 0)
		canvas_paint(canvas, 0, UINT64_MAX, UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME));
	listing_deinit(&analysis.code);
	array_deinit(&analysis.tried);
	array_deinit(&analysis.pending);
	array_deinit(&analysis.pending_calls);
}

void infer_paint(struct canvas *canvas)
{
	const struct elf_section whole = { .address = canvas->code_start,
					   .size = canvas->code_end - canvas->code_start };
	size_t count = 0;

	/* A segment may hold data too, which would take long to disprove. */
	array_for_each(section, &canvas->layout->sections) {
		uint64_t start = canvas->start, end = canvas->end;

		if (is_code_section(section) && section_intersect(section, &start, &end) &&
		    count++ < MAX_CODE_SECTIONS)
			paint_section(canvas, section);
	}
	if (!count || count > MAX_CODE_SECTIONS)
		paint_section(canvas, &whole);
}

bool infer_has_missing_code(const struct canvas *canvas)
{
	const struct elf_section *text = elf_find_section(canvas->layout, ".text");

	for (uint64_t start, next = 0; canvas_next_gap(canvas, &start, &next);) {
		uint64_t end = next;

		if ((!text || section_intersect(text, &start, &end)) &&
		    end - start >= MIN_MISSING_RUN)
			return true;
	}
	return false;
}
