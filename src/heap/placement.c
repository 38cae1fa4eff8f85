#include "heap/placement.h"

#include <string.h>

#include "heap/x86_effects.h"

/* A walk needs these as the caller left them. */
#define CALLEE_SAVED (1 << X86_BX | 1 << X86_BP | 0xf << X86_R12)

static const struct code_node *node_at(const struct function_code *code, size_t index)
{
	return table_at(&code->nodes, index);
}

static bool is_jumped_to(const struct function_code *code, uint64_t address)
{
	for (size_t i = 0; i < code->nodes.len; i++) {
		if (node_at(code, i)->target == address)
			return true;
	}
	return false;
}

/* Whether a probe can move across the instruction, if it leaves the wanted registers alone. */
static bool is_plain(const struct code_node *node)
{
	return node->instruction.flow <= FLOW_PADDING && !node->instruction.loses_sp;
}

static void add(placed_probes *placed, const struct code_node *node, union heap_probe probe,
		bool is_x86)
{
	probe.is_stepped = is_x86 ? !x86_effects_of(node->bytes).is_emulated
				  : node->instruction.flow < FLOW_CALL;
	array_push(placed, (struct placed_probe){ node->address, probe });
}

/* For each register, the number of the argument that it holds, or 0. */
struct holdings {
	uint8_t of[X86_REGISTERS];
};

static void holdings_apply(struct holdings *holdings, struct x86_effects effects)
{
	uint8_t copied = effects.copied < 0 ? 0 : holdings->of[effects.copied];

	for (int number = 0; number < X86_REGISTERS; number++) {
		if (effects.written & 1 << number)
			holdings->of[number] = copied;
	}
}

/* Clears `*is_found` if no register holds the argument. */
static unsigned operand_of(const struct holdings *holdings, unsigned argument, bool *is_found)
{
	const uint8_t *holder = memchr(holdings->of, (int)argument, sizeof(holdings->of));

	*is_found &= !argument || holder;
	return argument && holder ? holder - holdings->of + 1 : 0;
}

/* Turns the probe's arguments into the registers that hold them. False if one is gone. */
static bool name_registers(const struct holdings *holdings, union heap_probe *probe)
{
	bool is_found = true;

	probe->size = operand_of(holdings, probe->size, &is_found);
	probe->count = operand_of(holdings, probe->count, &is_found);
	probe->old = operand_of(holdings, probe->old, &is_found);
	probe->result = operand_of(holdings, probe->result, &is_found);
	return is_found;
}

/*
 * Moves forward from the start, if there is an emulated instruction that only the start leads to.
 */
static void add_x86_start(const struct function_code *code, union heap_probe probe,
			  placed_probes *placed)
{
	const struct holdings at_start = { { [X86_DI] = 1, [X86_SI] = 2, [X86_DX] = 3 } };
	const struct code_node *node = function_code_at(code, code->start);
	struct holdings holdings = at_start;
	union heap_probe moved = probe;
	int64_t height = 0;

	while (node && !x86_effects_of(node->bytes).is_emulated) {
		struct x86_effects effects = x86_effects_of(node->bytes);
		uint64_t next = node->address + node->instruction.size;

		holdings_apply(&holdings, effects);
		height -= node->instruction.sp_change;
		if (!is_plain(node) || (effects.written & CALLEE_SAVED) || height < 0 ||
		    height > UINT16_MAX || next - code->start > UINT8_MAX ||
		    is_jumped_to(code, next))
			node = NULL;
		else
			node = function_code_at(code, next);
	}
	if (node && name_registers(&holdings, &moved)) {
		moved.height = height;
		moved.skipped = node->address - code->start;
		add(placed, node, moved, true);
	} else {
		name_registers(&at_start, &probe);
		add(placed, function_code_at(code, code->start), probe, true);
	}
}

/* Makes a probe for the end of `node` one for its start. False if that cannot be done. */
static bool move_back(const struct code_node *node, union heap_probe *probe)
{
	struct x86_effects effects = x86_effects_of(node->bytes);
	int64_t height = (int64_t)probe->height + node->instruction.sp_change;

	if (!is_plain(node) || height < 0 || height > UINT16_MAX)
		return false;
	if (effects.written & 1 << probe->value) {
		if (effects.copied < 0)
			return false;
		probe->value = effects.copied;
	}
	probe->height = height;
	return true;
}

/* Adds a probe on a jump, for when it is taken or for when it is not. */
static void add_on_jump(placed_probes *placed, const struct code_node *jump, bool is_taken,
			union heap_probe probe)
{
	int condition = x86_effects_of(jump->bytes).condition;

	probe.is_conditional = condition >= 0;
	/* The lowest bit of a condition negates it. */
	probe.condition = condition >= 0 ? condition ^ !is_taken : 0;
	add(placed, jump, probe, true);
}

static bool is_emulated_jump(const struct code_node *node)
{
	return (node->instruction.flow == FLOW_JUMP || node->instruction.flow == FLOW_BRANCH) &&
	       x86_effects_of(node->bytes).is_emulated;
}

/*
 * Covers each way of reaching an instruction with a probe further back, or else probes it. Returns
 * the previous instruction if that is to be covered next, with `probe` made fit for it.
 */
static const struct code_node *cover(const struct function_code *code, const struct code_node *node,
				     union heap_probe *probe, placed_probes *placed)
{
	const struct code_node *previous = function_code_at(code, node->previous);
	union heap_probe earlier = *probe;
	size_t known = placed->len;
	bool is_covered =
		node->address != code->start &&
		(!previous || is_emulated_jump(previous) || move_back(previous, &earlier));

	for (size_t i = 0; i < code->nodes.len && is_covered; i++) {
		if (node_at(code, i)->target != node->address)
			continue;
		is_covered = is_emulated_jump(node_at(code, i));
		add_on_jump(placed, node_at(code, i), true, *probe);
	}
	/* What nothing leads to is padding, or a handler that an exception lands on. */
	if (!is_covered || (!previous && placed->len == known)) {
		placed->len = known;
		if (!is_covered || node->instruction.flow != FLOW_PADDING)
			add(placed, node, *probe, true);
		return NULL;
	}
	if (previous && is_emulated_jump(previous)) {
		add_on_jump(placed, previous, false, *probe);
		return NULL;
	}
	*probe = earlier;
	return previous;
}

/*
 * The kernel refuses a probe on an instruction with a CS prefix, which assemblers add as padding.
 * And some kernels turn a probe on a five-byte nop into a call, which overwrites what a leaf
 * function keeps below the stack pointer.
 */
static bool can_take_probe(const struct code_node *node)
{
	return node->instruction.flow != FLOW_PADDING && !x86_effects_of(node->bytes).has_cs_prefix;
}

/* Covers a return with probes further back or, if one of those cannot be set, probes it. */
static void add_x86_return(const struct function_code *code, const struct code_node *end,
			   union heap_probe probe, placed_probes *placed)
{
	union heap_probe moved = probe;
	size_t known = placed->len;

	for (const struct code_node *node = end; node;)
		node = cover(code, node, &moved, placed);
	for (size_t i = known; i < placed->len; i++) {
		if (can_take_probe(function_code_at(code, placed->items[i].address)))
			continue;
		placed->len = known;
		add(placed, end, probe, true);
		return;
	}
}

void placement_add(const struct function_code *code, bool is_x86, union heap_probe probe,
		   placed_probes *placed)
{
	/* A result that is stored in memory may not be there until the very end. */
	bool may_move_returns = is_x86 && !code->has_indirect_jump && !probe.result;

	/* On arm64, the arguments are the first registers, and the result replaces the first. */
	if (is_x86)
		add_x86_start(code, probe, placed);
	else
		add(placed, function_code_at(code, code->start), probe, false);
	for (size_t i = 0; probe.role == HEAP_ALLOCATE && i < code->nodes.len; i++) {
		const struct code_node *node = node_at(code, i);
		union heap_probe at_end = { .role = HEAP_RETURN,
					    .value = is_x86 && node->jumps_to_copier ? X86_DI
										     : X86_AX };

		if (node->instruction.flow == FLOW_RETURN && may_move_returns)
			add_x86_return(code, node, at_end, placed);
		else if (node->instruction.flow == FLOW_RETURN || node->jumps_to_copier)
			add(placed, node, at_end, is_x86);
	}
}
