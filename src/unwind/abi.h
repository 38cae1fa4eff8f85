/* What the table builders need to know of a file's architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind.h"

struct unwind_abi {
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	uint8_t sp, fp, aux; /* DWARF numbers */
	uint8_t register_count;
};

/* NULL for an architecture that cannot be unwound. */
const struct unwind_abi *unwind_abi_find(uint16_t machine, uint8_t word_size);

/* UNWIND_SLOT(), or a lost slot if the offset does not fit. */
int16_t unwind_slot(enum unwind_place place, int64_t offset);
/* The rule at a function's first instruction. */
struct unwind_rule unwind_entry_rule(const struct unwind_abi *abi);
/* Sets UNWIND_FLAG_FRAME_RECORD where it holds, and refuses slots that the walker cannot use. */
struct unwind_rule unwind_rule_finish(const struct unwind_abi *abi, struct unwind_rule rule);

#define UNWIND_RULE_OF(rule_kind) ((struct unwind_rule){ .kind = (rule_kind) })
