/* After "A64 Instruction Set Encoding" in Arm's Architecture Reference Manual. */
#include "unwind/instruction.h"

#include <string.h>

enum {
	FP = UNWIND_ARM64_FP,
	LR = UNWIND_ARM64_LR,
	SP = UNWIND_ARM64_SP
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((UINT32_C(1) << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static void add_move(struct instruction *instruction, struct move move)
{
	instruction->moves[instruction->moves[0].kind != MOVE_NONE] = move;
}

static void affect(struct instruction *instruction, uint32_t reg, enum register_action action,
		   int32_t offset)
{
	struct register_effect effect = { action, (int16_t)offset };

	if (reg != FP && reg != LR)
		return;
	if (action == REGISTER_STORED)
		add_move(instruction, (struct move){ MOVE_STORE, SP, reg, offset });
	else if (action == REGISTER_LOADED)
		add_move(instruction, (struct move){ MOVE_LOAD, reg, SP, offset });
	else if (action == REGISTER_SET_TO_SP)
		add_move(instruction, (struct move){ MOVE_ADD, reg, SP, offset });
	else
		add_move(instruction, (struct move){ MOVE_OTHER, reg, 0, 0 });
	if (offset != effect.offset)
		effect.action = REGISTER_WRITTEN;
	if (reg == FP)
		instruction->fp = effect;
	else
		instruction->lr = effect;
}

static void decode_branch(uint32_t word, struct instruction *instruction)
{
	instruction->has_target = true;
	if (bits(word, 26, 5) == 0x05) { /* b, bl */
		instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		instruction->target = signed_bits(word, 0, 26) * 4;
	} else if (bits(word, 24, 8) == 0x54 || bits(word, 25, 6) == 0x1a) { /* b.cond, cbz */
		instruction->flow = FLOW_BRANCH;
		instruction->target = signed_bits(word, 5, 19) * 4;
	} else if (bits(word, 25, 6) == 0x1b) { /* tbz */
		instruction->flow = FLOW_BRANCH;
		instruction->target = signed_bits(word, 5, 14) * 4;
	} else {
		instruction->has_target = false;
	}
	if (bits(word, 25, 7) == 0x6b) { /* br, blr and ret, with or without authentication */
		static const uint8_t flows[] = { FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN,
						 FLOW_INVALID };

		instruction->flow = flows[bits(word, 21, 2)];
		if (instruction->flow == FLOW_RETURN && bits(word, 5, 5) < LR)
			instruction->flow = FLOW_INDIRECT_JUMP;
		if (instruction->flow == FLOW_RETURN || bits(word, 5, 5) == LR)
			add_move(instruction, (struct move){ MOVE_JUMP, LR, LR, 0 });
	} else if (bits(word, 21, 11) == 0x6a1 || bits(word, 21, 11) == 0x6a2) { /* brk, hlt */
		instruction->flow = FLOW_TRAP;
	} else if (word == 0xd503201f) {
		instruction->flow = FLOW_PADDING;
	}
}

/* One register of a load or a store. */
static void transfer(struct instruction *instruction, uint32_t reg, bool is_load, bool on_stack,
		     int32_t offset)
{
	if (on_stack)
		affect(instruction, reg, is_load ? REGISTER_LOADED : REGISTER_STORED, offset);
	else if (is_load)
		affect(instruction, reg, REGISTER_WRITTEN, 0);
}

static void decode_pair(uint32_t word, struct instruction *instruction)
{
	bool is_vector = bits(word, 26, 1), is_load = bits(word, 22, 1);
	bool from_sp = bits(word, 5, 5) == SP, on_stack = from_sp && bits(word, 30, 2) == 2;
	uint32_t size = 4 << (is_vector ? bits(word, 30, 2) : word >> 31);
	int32_t offset = signed_bits(word, 15, 7) * (int32_t)size;
	uint32_t mode = bits(word, 23, 2); /* 1 moves the base afterwards, and 3 before */

	if (from_sp && (mode & 1))
		instruction->sp_change = offset;
	if (mode == 1)
		offset = 0;
	if (!is_vector) {
		transfer(instruction, bits(word, 0, 5), is_load, on_stack, offset);
		transfer(instruction, bits(word, 10, 5), is_load, on_stack, offset + 8);
	}
}

static void decode_single(uint32_t word, struct instruction *instruction)
{
	bool from_sp = bits(word, 5, 5) == SP, on_stack = from_sp && bits(word, 30, 2) == 3;
	int32_t offset = signed_bits(word, 12, 9);
	uint32_t mode = bits(word, 10, 2);

	if (bits(word, 24, 1)) {
		offset = (int32_t)bits(word, 10, 12) * 8;
	} else if (bits(word, 21, 1)) { /* the offset is a register */
		on_stack = false;
	} else if (mode & 1) {
		instruction->sp_change = from_sp ? offset : 0;
		offset = mode == 1 ? 0 : offset;
	}
	instruction->uses_local = bits(word, 5, 5) == FP && offset < 0 && !bits(word, 21, 1);
	if (!bits(word, 26, 1))
		transfer(instruction, bits(word, 0, 5), bits(word, 22, 2), on_stack, offset);
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction)
{
	uint32_t to = bits(word, 0, 5);
	bool sets_flags = bits(word, 29, 1);

	affect(instruction, to, REGISTER_WRITTEN, 0);
	if (bits(word, 23, 6) == 0x22 && !sets_flags) { /* add or sub a constant */
		int32_t amount = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));

		amount = bits(word, 30, 1) ? -amount : amount;
		if (bits(word, 5, 5) != SP)
			instruction->loses_sp = to == SP;
		else if (to == SP)
			instruction->sp_change = amount;
		else if (to == FP)
			affect(instruction, FP, REGISTER_SET_TO_SP, amount);
		if (bits(word, 5, 5) == FP && to == SP)
			add_move(instruction, (struct move){ MOVE_ADD, SP, FP, amount });
	} else if (to == SP) {
		/*
		 * Elsewhere register 31 is zero: but not in a logical constant or an extended add.
		 */
		instruction->loses_sp = (bits(word, 23, 6) == 0x24 && bits(word, 29, 2) != 3) ||
					(bits(word, 21, 8) == 0x59 && !sets_flags);
	}
}

/*
 * gcc makes a large frame by `mov x12, #size` and then `sub sp, sp, x12`, and undoes it likewise.
 */
static void decode_large_adjustment(uint32_t word, const uint8_t *code, size_t before,
				    struct instruction *instruction)
{
	uint32_t reg = bits(word, 16, 5), earlier;

	if ((word & 0xbfe0ffff) != 0x8b2063ff || (reg != 12 && reg != 13 && reg != 16 && reg != 17))
		return;
	for (size_t back = 4; back <= before && back <= 32; back += 4) {
		memcpy(&earlier, code - back, sizeof(earlier));
		if (bits(earlier, 0, 5) != reg)
			continue;
		if (bits(earlier, 21, 11) == 0x694) {
			instruction->loses_sp = false;
			instruction->sp_change =
				(int32_t)bits(earlier, 5, 16) * (bits(word, 30, 1) ? -1 : 1);
		}
		return;
	}
}

struct instruction instruction_decode_arm64(const uint8_t *code, size_t size, size_t before)
{
	struct instruction instruction = { .size = 4 };
	uint32_t word;

	if (size < sizeof(word))
		return (struct instruction){ .size = size, .flow = FLOW_INVALID };
	memcpy(&word, code, sizeof(word));
	if (!(word >> 16))
		instruction.flow = FLOW_TRAP;
	else if (bits(word, 26, 3) == 5)
		decode_branch(word, &instruction);
	else if (bits(word, 26, 3) == 4 || bits(word, 25, 3) == 5)
		decode_arithmetic(word, &instruction);
	else if (bits(word, 27, 3) == 5 && !bits(word, 25, 1))
		decode_pair(word, &instruction);
	else if (bits(word, 27, 3) == 7 && !bits(word, 25, 1))
		decode_single(word, &instruction);
	else if ((word & 0xffa0f81f) == 0x0420501f) /* addvl or addpl sp */
		instruction.loses_sp = true;
	if (instruction.loses_sp)
		decode_large_adjustment(word, code, before, &instruction);
	return instruction;
}
