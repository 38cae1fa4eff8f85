#include "unwind/abi.h"

#include <elf.h>

#include "base/macros.h"

static const struct unwind_abi abis[] = {
	{ EM_X86_64, 8, UNWIND_X86_64_SP, UNWIND_X86_64_FP, UNWIND_X86_64_AUX, 16 },
	{ EM_386, 4, UNWIND_I386_SP, UNWIND_I386_FP, UNWIND_I386_AUX, 8 },
	{ EM_AARCH64, 8, UNWIND_ARM64_SP, UNWIND_ARM64_FP, UNWIND_ARM64_AUX, 32 },
};

const struct unwind_abi *unwind_abi_find(uint16_t machine, uint8_t word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(abis); i++) {
		if (abis[i].machine == machine && abis[i].word_size == word_size)
			return &abis[i];
	}
	return NULL;
}

int16_t unwind_slot(enum unwind_place place, int64_t offset)
{
	if (offset % 4 || offset < -UNWIND_SLOT_LIMIT || offset >= UNWIND_SLOT_LIMIT)
		return UNWIND_SLOT(UNWIND_PLACE_LOST, 0);
	return UNWIND_SLOT(place, offset);
}

struct unwind_rule unwind_entry_rule(const struct unwind_abi *abi)
{
	struct unwind_rule rule = { .kind = UNWIND_RULE_CFA, .cfa_register = abi->sp };

	if (abi->machine == EM_AARCH64) {
		rule.return_slot = unwind_slot(UNWIND_PLACE_REGISTER, (int64_t)UNWIND_ARM64_LR * 4);
	} else {
		rule.cfa_offset = abi->word_size;
		rule.return_slot = unwind_slot(UNWIND_PLACE_AT_CFA, -abi->word_size);
	}
	return rule;
}

struct unwind_rule unwind_rule_finish(const struct unwind_abi *abi, struct unwind_rule rule)
{
	enum unwind_place fp = UNWIND_SLOT_PLACE(rule.fp_slot);
	enum unwind_place pc = UNWIND_SLOT_PLACE(rule.return_slot);

	if (pc < UNWIND_PLACE_REGISTER || (pc == UNWIND_PLACE_AT_FP && fp != UNWIND_PLACE_AT_FP))
		return UNWIND_RULE_OF(UNWIND_RULE_UNSUPPORTED);
	if (UNWIND_SLOT_PLACE(rule.aux_slot) == UNWIND_PLACE_AT_FP && fp != UNWIND_PLACE_AT_FP)
		rule.aux_slot = unwind_slot(UNWIND_PLACE_LOST, 0);
	if (fp == pc && fp >= UNWIND_PLACE_AT_CFA &&
	    UNWIND_SLOT_OFFSET(rule.fp_slot) + abi->word_size ==
		    UNWIND_SLOT_OFFSET(rule.return_slot))
		rule.flags |= UNWIND_FLAG_FRAME_RECORD;
	return rule;
}
