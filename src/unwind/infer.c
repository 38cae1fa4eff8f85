/*
 * Nothing says where the functions of table-less code start, so each start is a hypothesis.
 *
 * 1. Decode the code in a line.
 * 2. Going backwards from each return, find the height that the stack must have to get there.
 * 3. At each instruction that nothing has reached yet, suppose that it is a case of the last
 *    indirect jump, or else that it starts a function. Follow every path from there. Keep the
 *    result only if no path contradicts it, and something bears it out: it is called, or returns
 *    with the stack balanced, or joins proven code, or makes its calls with the stack aligned.
 */
#include "unwind/infer.h"

#include <elf.h>
#include <string.h>

#include "unwind/frame_state.h"

#define BACKWARD_PASSES 4
#define PROLOGUE_LENGTH 24
#define STACK_ALIGNMENT 16
#define MAX_CODE_SECTIONS 16
#define MIN_MISSING_RUN 512
#define NO_NODE UINT32_MAX

enum node_status {
	NODE_UNREACHED,
	NODE_TRIED,
	NODE_PROVEN,
	NODE_ROOT
};

struct node {
	uint32_t offset; /* from the canvas's code_start */
	uint32_t target;
	struct instruction instruction;
	int32_t needed_height;
	uint8_t calls_crossed; /* on the way to the return; any of them might not come back */
	uint8_t status;
	bool is_called;
	bool is_referenced; /* code takes its address */
	uint32_t tried_at;
	struct frame_state state;
};

/* What a stretch of code, followed under one supposition, says for it and against it. */
struct evidence {
	size_t first_tried;
	bool contradicted;
	bool confirmed;	     /* it joins code whose state is known, or returns */
	bool returns;	     /* or joins code that an earlier hypothesis proved */
	bool lost;	     /* a path could not be followed to its end */
	bool jumps_at_entry; /* with nothing on the stack, as a tail call does */
	unsigned aligned_calls, misaligned_calls;
};

struct analysis {
	struct canvas *canvas;
	struct frame_state entry;
	ARRAY(struct node) nodes;
	/* The current hypothesis. */
	ARRAY(uint32_t) tried, pending, pending_calls;
};

static bool is_code_section(const struct elf_section *section)
{
	return (section->flags & SHF_EXECINSTR) && section->type != SHT_NOBITS;
}

/* Cuts a range to a section. */
static bool intersect(const struct elf_section *section, uint64_t *start, uint64_t *end)
{
	*start = MAX(*start, section->address);
	*end = MIN(*end, section->address + section->size);
	return *start < *end;
}

static void decode_range(struct analysis *analysis, uint64_t address, uint64_t end)
{
	struct canvas *canvas = analysis->canvas;
	bool between_functions = true;

	while (address < end && canvas_spend(canvas, 4)) {
		struct node node = { .offset = address - canvas->code_start,
				     .needed_height = HEIGHT_UNKNOWN };

		/* An odd run of zeros would put the decoder out of step. */
		if (between_functions && canvas->abi->machine != EM_AARCH64 &&
		    !canvas->code[node.offset])
			node.instruction = (struct instruction){ .size = 1, .flow = FLOW_TRAP };
		else
			node.instruction = canvas_decode(canvas, address, end);
		if (node.instruction.flow != FLOW_PADDING)
			between_functions = node.instruction.flow >= FLOW_JUMP;
		array_push(&analysis->nodes, node);
		address += node.instruction.size;
	}
}

static bool is_padding(const struct canvas *canvas, uint64_t address, uint64_t end)
{
	while (address < end) {
		struct instruction instruction = canvas_decode(canvas, address, end);

		if (instruction.flow != FLOW_PADDING && instruction.flow != FLOW_TRAP)
			return false;
		address += instruction.size;
	}
	return true;
}

/* Decodes the gaps in one section. A gap at the page's edge may go on beyond it. */
static void decode_gaps(struct analysis *analysis, const struct elf_section *section)
{
	struct canvas *canvas = analysis->canvas;

	for (uint64_t start, next = section->address; canvas_next_gap(canvas, &start, &next);) {
		uint64_t end = next;

		if (!intersect(section, &start, &end))
			return;
		if (is_padding(canvas, start, end))
			continue;
		start = start == canvas->start ? canvas->code_start : start;
		end = end == canvas->end ? canvas->code_end : end;
		intersect(section, &start, &end);
		decode_range(analysis, start, end);
	}
}

static uint32_t find_node(const struct analysis *analysis, uint64_t offset)
{
	size_t low = 0, high = analysis->nodes.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (analysis->nodes.items[middle].offset == offset)
			return middle;
		if (analysis->nodes.items[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_NODE;
}

static uint32_t next_node(const struct analysis *analysis, uint32_t index)
{
	const struct node *node = &analysis->nodes.items[index];

	if (node->instruction.flow >= FLOW_JUMP || index + 1 == analysis->nodes.len ||
	    node[1].offset != node->offset + node->instruction.size)
		return NO_NODE;
	return index + 1;
}

static void link_targets(struct analysis *analysis)
{
	array_for_each(node, &analysis->nodes) {
		const struct instruction *instruction = &node->instruction;

		node->target = NO_NODE;
		if (instruction->has_target)
			node->target =
				find_node(analysis, (int64_t)node->offset + instruction->target);
		if (node->target == NO_NODE || instruction->flow > FLOW_CALL)
			continue;
		if (instruction->flow == FLOW_CALL)
			analysis->nodes.items[node->target].is_called = true;
		else
			analysis->nodes.items[node->target].is_referenced = true;
		node->target = NO_NODE;
	}
}

static void take_need(struct analysis *analysis, struct node *node, uint32_t successor)
{
	bool is_call = node->instruction.flow == FLOW_CALL;
	const struct node *next;
	int64_t height;

	if (successor == NO_NODE || node->instruction.loses_sp)
		return;
	next = &analysis->nodes.items[successor];
	height = (int64_t)next->needed_height + node->instruction.sp_change;
	/* What follows a call with nothing on the stack is most likely another function. */
	if (next->needed_height == HEIGHT_UNKNOWN || height < analysis->entry.height + is_call ||
	    height > INT32_MAX)
		return;
	if (node->needed_height == HEIGHT_UNKNOWN ||
	    next->calls_crossed + is_call < node->calls_crossed) {
		node->needed_height = (int32_t)height;
		node->calls_crossed = MIN(next->calls_crossed + is_call, UINT8_MAX);
	}
}

static void find_needed_heights(struct analysis *analysis)
{
	for (int pass = 0; pass < BACKWARD_PASSES; pass++) {
		for (uint32_t i = analysis->nodes.len; i--;) {
			struct node *node = &analysis->nodes.items[i];

			if (node->instruction.flow == FLOW_RETURN)
				node->needed_height = analysis->entry.height;
			take_need(analysis, node, next_node(analysis, i));
			take_need(analysis, node, node->target);
		}
	}
}

/* Whether the code from here on builds a frame, as a function does and none of its blocks. */
static bool has_prologue(const struct analysis *analysis, uint32_t index)
{
	struct frame_state state = analysis->entry;

	for (int count = 0; index != NO_NODE && count < PROLOGUE_LENGTH; count++) {
		const struct node *node = &analysis->nodes.items[index];

		if (!frame_state_apply(&state, analysis->canvas->abi, &node->instruction))
			return false;
		if (state.height == HEIGHT_UNKNOWN || state.lr_saved)
			return true;
		/* A 32-bit function may first call a stub, to learn its own address. */
		if (node->instruction.flow == FLOW_CALL && (count || analysis->entry.height != 4))
			return state.height > analysis->entry.height && analysis->entry.height &&
			       state.height % STACK_ALIGNMENT == 0;
		index = next_node(analysis, index);
	}
	return false;
}

/* The node that a call comes back to, unless that seems to belong to other code. */
static uint32_t after_call(const struct analysis *analysis, uint32_t call)
{
	int32_t height = analysis->nodes.items[call].state.height;
	uint32_t first = next_node(analysis, call), index = first;
	const struct node *next;

	for (int count = 0; index != NO_NODE && count < PROLOGUE_LENGTH &&
			    analysis->nodes.items[index].instruction.flow == FLOW_PADDING;
	     count++)
		index = next_node(analysis, index);
	if (index == NO_NODE)
		return NO_NODE;
	next = &analysis->nodes.items[index];
	if (next->is_called)
		return NO_NODE;
	if (next->needed_height == HEIGHT_UNKNOWN)
		return next->is_referenced || has_prologue(analysis, index) ||
				       (index != first && next->instruction.sp_change < 0)
			       ? NO_NODE
			       : first;
	if (height == HEIGHT_UNKNOWN)
		return next->needed_height == analysis->entry.height ? NO_NODE : first;
	return next->needed_height == height ? first : NO_NODE;
}

static void reach(struct analysis *analysis, uint32_t index, struct frame_state state,
		  struct evidence *evidence)
{
	struct node *node = index == NO_NODE ? NULL : &analysis->nodes.items[index];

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
	}
}

static void note_call(const struct analysis *analysis, const struct frame_state *state,
		      struct evidence *evidence)
{
	if (analysis->canvas->abi->machine == EM_AARCH64 && !state->lr_saved)
		evidence->contradicted = true;
	else if (state->height == HEIGHT_UNKNOWN || state->height % STACK_ALIGNMENT == 0)
		evidence->aligned_calls++;
	else
		evidence->misaligned_calls++;
}

static void visit(struct analysis *analysis, uint32_t index, struct evidence *evidence)
{
	const struct node *node = &analysis->nodes.items[index];
	struct frame_state state = node->state;
	bool is_empty = state.height == analysis->entry.height && !state.lr_saved;
	enum flow flow = node->instruction.flow;

	if (flow == FLOW_INVALID || !canvas_spend(analysis->canvas, 4) ||
	    (node->is_called && !is_empty)) {
		evidence->contradicted = true;
	} else if (flow == FLOW_RETURN) {
		evidence->confirmed = evidence->returns = true;
		evidence->contradicted |= !is_empty;
	} else if (flow == FLOW_CALL) {
		note_call(analysis, &state, evidence);
		array_push(&analysis->pending_calls, index);
	} else if (frame_state_apply(&state, analysis->canvas->abi, &node->instruction)) {
		evidence->jumps_at_entry |= is_empty && flow >= FLOW_JUMP;
		reach(analysis, next_node(analysis, index), state, evidence);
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
		analysis->nodes.items[analysis->tried.items[--analysis->tried.len]].status = status;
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
		struct frame_state state = analysis->nodes.items[call].state;
		uint32_t next = after_call(analysis, call);
		struct evidence part;
		bool is_needed;

		if (next == NO_NODE || analysis->nodes.items[next].status != NODE_UNREACHED)
			continue;
		is_needed = analysis->nodes.items[next].needed_height != HEIGHT_UNKNOWN;
		part = follow(analysis, next, state);
		if (part.contradicted ||
		    !(is_needed || part.confirmed || calls_are_aligned(&part) ||
		      (part.jumps_at_entry && state.height != analysis->entry.height))) {
			settle(analysis, part.first_tried, NODE_UNREACHED);
			analysis->pending_calls.len = call_count;
			whole->lost |= part.contradicted || part.lost;
			continue;
		}
		whole->lost |= part.lost;
		whole->aligned_calls += part.aligned_calls;
		whole->misaligned_calls += part.misaligned_calls;
		whole->confirmed |= part.returns;
	}
}

/* `is_likely`: it takes no more than the lack of anything against it. */
static bool try_hypothesis(struct analysis *analysis, uint32_t index, struct frame_state state,
			   bool is_likely)
{
	const struct node *node = &analysis->nodes.items[index];
	bool is_entry = state.height == analysis->entry.height, holds = node->is_called;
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
		 (!evidence.lost || has_prologue(analysis, index));
	holds &= !evidence.contradicted;
	settle(analysis, 0, holds ? NODE_PROVEN : NODE_UNREACHED);
	return holds;
}

/* A library may name any function as its entry, so one that returns is no root. */
static void mark_program_entry(struct analysis *analysis)
{
	const struct canvas *canvas = analysis->canvas;
	uint32_t index = find_node(analysis, canvas->layout->entry - canvas->code_start);
	const struct node *nodes = analysis->nodes.items;

	if (index == NO_NODE || nodes[index].is_called ||
	    (nodes[index].needed_height == analysis->entry.height && !nodes[index].calls_crossed &&
	     nodes[index].instruction.fp.action != REGISTER_WRITTEN))
		return;
	do {
		analysis->nodes.items[index].status = NODE_ROOT;
		index = next_node(analysis, index);
	} while (index != NO_NODE && !nodes[index].is_called && !has_prologue(analysis, index));
}

/* The first pass takes only what is called: the surest, and the other passes build on it. */
static void try_all(struct analysis *analysis, bool only_called)
{
	const struct node *jump = NULL;

	for (uint32_t i = 0; i < analysis->nodes.len; i++) {
		const struct node *node = &analysis->nodes.items[i];
		enum flow flow = node->instruction.flow;
		bool starts_block = !i || next_node(analysis, i - 1) == NO_NODE ||
				    node[-1].instruction.flow == FLOW_PADDING ||
				    node[-1].instruction.flow == FLOW_CALL;

		if (node->is_called)
			jump = NULL;
		if (node->status == NODE_UNREACHED && flow != FLOW_PADDING && flow < FLOW_TRAP &&
		    (node->is_called || (starts_block && !only_called))) {
			bool is_function = has_prologue(analysis, i);
			bool may_be_case = jump && !is_function &&
					   node->needed_height != analysis->entry.height;

			if (!may_be_case || !try_hypothesis(analysis, i, jump->state, false))
				try_hypothesis(analysis, i, analysis->entry,
					       node->is_referenced && !jump);
			if (is_function && node->status == NODE_PROVEN)
				jump = NULL;
		}
		if (flow == FLOW_INDIRECT_JUMP && node->status == NODE_PROVEN &&
		    node->state.height != analysis->entry.height)
			jump = node;
	}
}

static void paint_nodes(const struct analysis *analysis)
{
	struct canvas *canvas = analysis->canvas;

	array_for_each(node, &analysis->nodes) {
		uint64_t address = canvas->code_start + node->offset;
		struct unwind_rule rule = UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME);

		if (node->status == NODE_PROVEN)
			rule = frame_state_rule(&node->state, canvas->abi);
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
	struct analysis analysis = { .canvas = canvas, .entry = frame_state_at_entry(canvas->abi) };

	decode_gaps(&analysis, section);
	link_targets(&analysis);
	find_needed_heights(&analysis);
	mark_program_entry(&analysis);
	try_all(&analysis, true);
	try_all(&analysis, false);
	paint_nodes(&analysis);
	if (canvas->work <= 0)
		canvas_paint(canvas, 0, UINT64_MAX, UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME));
	array_deinit(&analysis.nodes);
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

		if (is_code_section(section) && intersect(section, &start, &end) &&
		    count++ < MAX_CODE_SECTIONS)
			paint_section(canvas, section);
	}
	if (!count || count > MAX_CODE_SECTIONS)
		paint_section(canvas, &whole);
}

uint64_t infer_missing_bytes(const struct canvas *canvas)
{
	const struct elf_section *text = elf_find_section(canvas->layout, ".text");
	uint64_t missing = 0;

	for (uint64_t start, next = 0; canvas_next_gap(canvas, &start, &next);) {
		uint64_t end = next;

		if ((!text || intersect(text, &start, &end)) && end - start >= MIN_MISSING_RUN)
			missing += end - start;
	}
	return missing;
}
