/*
 * Unwind tables and the state of a walk.
 *
 * A file's code is cut into pages by file offset. A page's table is a sorted run of rows, each
 * of which names the rule that holds from its offset to the next row's. The first row is at
 * offset 0. Rules are few, so all files share one list of them.
 */
#pragma once

#include "contract.h"

#define UNWIND_PAGE_SHIFT 16
#define UNWIND_MAX_RULES 16384

struct unwind_row {
	__u16 offset; /* within the page */
	__u16 rule;   /* an index into the list of rules */
};
ASSERT_SIZE(struct unwind_row, 4);

enum unwind_rule_kind {
	UNWIND_RULE_FRAME_POINTER, /* no table covers this code; rule 0, which is all zeros */
	UNWIND_RULE_CFA,	   /* CFA = register + cfa_offset */
	UNWIND_RULE_CFA_INDIRECT,  /* CFA = *(register + index * word + cfa_offset) + cfa_addend */
	UNWIND_RULE_PLT,
	UNWIND_RULE_SIGNAL,
	UNWIND_RULE_ROOT,
	UNWIND_RULE_UNSUPPORTED,
};

struct unwind_rule {
	__s32 cfa_offset;
	__s16 cfa_addend;
	/* Where the caller's values are saved. */
	__s16 return_offset;
	__s16 fp_offset;
	__s16 aux_offset;
	__u8 kind;
	__u8 cfa_register; /* a DWARF number */
	__u8 index_register;
	__u8 flags;
};
ASSERT_SIZE(struct unwind_rule, 16);

/* How a walk ended. */
enum unwind_outcome {
	UNWIND_CONTINUE,      /* it has not */
	UNWIND_ROOT,	      /* at the program's or thread's entry */
	UNWIND_NO_USER_STACK, /* a kernel thread, or a task in the middle of exec or exit */
	UNWIND_CHAIN_END,     /* code with no table, and no frame pointer to follow */
	UNWIND_MAX_DEPTH,     /* --max-depth */
	UNWIND_UNREADABLE,    /* the stack's memory could not be read */
	UNWIND_SNAPSHOT_END,  /* the stack goes on beyond the bytes that were copied */
	UNWIND_UNSUPPORTED,   /* the table has a rule that the walker cannot follow */
	UNWIND_BAD_FRAME,     /* a rule led down the stack, or to an address that is not code */
	UNWIND_UNKNOWN_CODE,  /* what was mapped at an address is not known */
	UNWIND_RING_FULL,     /* there was no room to defer the sample */
	UNWIND_OUTCOME_COUNT,
};

#define UNWIND_REGISTER_COUNT 32

/* A thread's user registers. */
struct unwind_registers {
	__u64 pc;
	/* By the DWARF numbers of the process's own ABI: x86-64, i386 or arm64. */
	__u64 general[UNWIND_REGISTER_COUNT];
	/* Where the kernel left the main thread's stack pointer at exec. */
	__u64 start_stack;
	__u32 word_size; /* 8, or 4 in a 32-bit process */
	__u32 padding;
};
ASSERT_SIZE(struct unwind_registers, 280);
