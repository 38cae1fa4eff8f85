/* A row of DWARF's call frame table, cut down to what the walker follows, and its rule. */
#pragma once

#include "base/cursor.h"
#include "unwind/draft.h"

enum cfi_cfa_kind {
	CFI_CFA_UNKNOWN,
	CFI_CFA_REGISTER, /* register + offset */
	CFI_CFA_INDIRECT, /* *(register + index * word + load_offset) + offset */
	CFI_CFA_PLT,	  /* register + offset, and a word more once a stub has pushed */
};

struct cfi_cfa {
	enum cfi_cfa_kind kind;
	uint64_t reg;
	int64_t offset;
	int64_t load_offset;
	bool is_indexed;
	bool loads_twice; /* what is loaded is the address to load from */
	uint8_t index;
	uint8_t pushed_from; /* within a 16-byte stub */
};

enum cfi_column_kind {
	CFI_SAME,
	CFI_UNDEFINED,
	CFI_UNKNOWN, /* by a rule that we do not follow */
	CFI_AT_CFA,
	CFI_AT_REGISTER,
	CFI_IN_REGISTER,
	CFI_IS_CFA, /* the value is the CFA plus the offset */
};

struct cfi_column {
	enum cfi_column_kind kind;
	uint64_t reg;
	int64_t offset;
	bool was_above_sp; /* so a slot that is now below it has been popped */
};

enum {
	CFI_RETURN,
	CFI_FP,
	CFI_AUX,
	CFI_SP,
	CFI_COLUMN_COUNT
};

struct cfi_row {
	struct cfi_cfa cfa;
	/*
	 * The last offset given. Assembly comes back from an expression by naming only a register.
	 */
	int64_t plain_offset;
	struct cfi_column columns[CFI_COLUMN_COUNT];
	uint32_t changed; /* a bit for each other general register that has a rule */
	uint8_t return_register;
	bool is_signal_frame;
};

/* Both recognize the expressions that compilers, linkers, glibc, OpenSSL and OCaml write. */
struct cfi_cfa cfi_cfa_from_expression(const struct unwind_abi *abi, struct cursor expression);
struct cfi_column cfi_column_from_expression(struct cursor expression);

/* To be called for each row of a function in turn, also for those before the draft. */
void cfi_row_fill(struct cfi_row *row, struct draft *draft, uint64_t start, uint64_t end);
