/*
 * One step up a user stack. This file is compiled twice: into the BPF programs, where the state
 * lies in a map value, and into the host's replay of a copied stack. So it has no loops.
 *
 * The includer first defines
 *
 *	static bool walk_read(void *reader, __u64 address, void *to, __u32 size);
 *
 * Every size is a constant. Reads are the cost of a walk, so a common step makes one: a saved
 * register is remembered by its address, and read only if a later frame needs it. For that one
 * read, of one or two whole words, the BPF programs also define walk_read_ahead().
 */
#pragma once

#include "compiler.h"
#include "unwind.h"

#if defined(__TARGET_ARCH_arm64) || (!defined(__bpf__) && defined(__aarch64__))
#define WALK_ARM64 1
#else
#define WALK_ARM64 0
#endif

#ifndef __bpf__
#define walk_read_ahead walk_read
#endif

/* How often a walk may move to a lower address: coroutines, signal stacks, Go's system stack. */
#define WALK_MAX_SWITCHES 16
#define WALK_FIRST_STACK_SIZE (64 << 20)

enum walk_source {
	WALK_KNOWN,
	WALK_SAVED, /* in memory */
	WALK_LOST,
};

struct walk_register {
	__u64 value; /* or where it is saved */
	__u64 source;
};

struct walk {
	struct unwind_registers registers; /* the leaf's; never changed */
	__u64 address; /* of the current frame, to look up and to name: pc, or return address - 1 */
	__u64 sp;      /* of the current frame */
	__u8 guessed;  /* the last step had no table, and followed the frame pointer */

	/* The rest is private. */
	__u8 interrupted;   /* the current frame is the leaf, or a signal stopped it */
	__u8 sp_unknown;    /* `sp` is only a lower bound */
	__u8 others_source; /* for the registers that are not followed one by one */
	__u8 switches;
	__u8 sp_number, fp_number, aux_number;
	struct walk_register fp, aux;
	__u64 context;	 /* the last signal frame's registers */
	__u64 code_mask; /* drops pointer authentication bits, or what lies above 32 */
	__u64 words[2];
};

WALK_INLINE bool walk_is_32_bit(const struct walk *walk)
{
	return !WALK_ARM64 && walk->registers.word_size == 4;
}

WALK_INLINE __u64 walk_word_size(const struct walk *walk)
{
	return walk_is_32_bit(walk) ? 4 : 8;
}

/* Call it once `registers` is filled. */
WALK_INLINE void walk_start(struct walk *walk)
{
	const __u64 *general = walk->registers.general;

	if (WALK_ARM64) {
		/* The first stack lies at the top of the address space, which has 36 to 52 bits. */
		__u64 top = walk->registers.start_stack ?: 1ULL << 47;

		top |= top >> 1;
		top |= top >> 2;
		top |= top >> 4;
		top |= top >> 8;
		walk->code_mask = top | top >> 16 | 0xffffffff;
		walk->sp_number = UNWIND_ARM64_SP;
		walk->fp_number = UNWIND_ARM64_FP;
		walk->aux_number = UNWIND_ARM64_AUX;
	} else if (walk_is_32_bit(walk)) {
		walk->code_mask = 0xffffffff;
		walk->sp_number = UNWIND_I386_SP;
		walk->fp_number = UNWIND_I386_FP;
		walk->aux_number = UNWIND_I386_AUX;
	} else {
		walk->code_mask = ~0ULL;
		walk->sp_number = UNWIND_X86_64_SP;
		walk->fp_number = UNWIND_X86_64_FP;
		walk->aux_number = UNWIND_X86_64_AUX;
	}
	walk->address = walk->registers.pc;
	walk->sp = general[walk->sp_number % UNWIND_REGISTER_COUNT];
	walk->fp.value = general[walk->fp_number % UNWIND_REGISTER_COUNT];
	walk->aux.value = general[walk->aux_number % UNWIND_REGISTER_COUNT];
	walk->fp.source = WALK_KNOWN;
	walk->aux.source = WALK_KNOWN;
	walk->others_source = WALK_KNOWN;
	walk->interrupted = true;
	walk->guessed = false;
	walk->sp_unknown = false;
	walk->switches = 0;
}

/* Reads into words[0]. */
WALK_INLINE bool walk_read_word(struct walk *walk, __u64 address, void *reader)
{
	walk->words[0] = 0;
	if (walk_is_32_bit(walk))
		return walk_read(reader, (__u32)address, walk->words, 4);
	return walk_read(reader, address, walk->words, 8);
}

/* The same for a return address. */
WALK_INLINE bool walk_read_return(struct walk *walk, __u64 address, void *reader)
{
	if (walk_is_32_bit(walk))
		return walk_read_word(walk, address, reader);
	return walk_read_ahead(reader, address, walk->words, 8);
}

/* Reads a frame record, in one go: the saved FP into words[0], the return address into words[1]. */
WALK_INLINE bool walk_read_record(struct walk *walk, __u64 address, void *reader)
{
	if (!walk_is_32_bit(walk))
		return walk_read_ahead(reader, address, walk->words, 16);
	if (!walk_read(reader, (__u32)address, walk->words, 8))
		return false;
	walk->words[1] = walk->words[0] >> 32;
	walk->words[0] &= 0xffffffff;
	return true;
}

/* Where the kernel's struct sigcontext has a register. On x86, one hex digit gives each index. */
WALK_INLINE __u64 walk_context_slot(const struct walk *walk, __u32 number)
{
	if (WALK_ARM64)
		return walk->context + (__u64)number * 8;
	if (walk_is_32_bit(walk))
		return walk->context + (0x456789abULL >> (number & 7) * 4 & 15) * 4;
	return walk->context + (0x76543210fa89becdULL >> (number & 15) * 4 & 15) * 8;
}

/* Puts a register of the current frame into words[0]. */
WALK_INLINE enum unwind_outcome walk_load(struct walk *walk, __u32 number, void *reader)
{
	__u64 value, source;

	if (number == walk->sp_number) {
		walk->words[0] = walk->sp;
		return WALK_ARM64 && walk->sp_unknown ? UNWIND_CHAIN_END : UNWIND_CONTINUE;
	}
	if (number == walk->fp_number) {
		value = walk->fp.value;
		source = walk->fp.source;
	} else if (number == walk->aux_number) {
		value = walk->aux.value;
		source = walk->aux.source;
	} else {
		source = walk->others_source;
		if (source == WALK_SAVED)
			value = walk_context_slot(walk, number);
		else
			value = walk->registers.general[number % UNWIND_REGISTER_COUNT];
	}
	if (source == WALK_SAVED)
		return walk_read_word(walk, value, reader) ? UNWIND_CONTINUE : UNWIND_UNREADABLE;
	walk->words[0] = value;
	return source == WALK_KNOWN ? UNWIND_CONTINUE : UNWIND_UNSUPPORTED;
}

/* Whether the current frame is on another stack than the one that the program started with. */
WALK_INLINE bool walk_is_off_first_stack(const struct walk *walk)
{
	return walk->registers.start_stack - walk->sp > WALK_FIRST_STACK_SIZE;
}

/*
 * Many coroutine libraries give the first function a return address of zero, and minicoro a marker.
 * A wrong rule could find a zero too, so this takes only the rule at a call, which exceptions rely
 * on, and only if it gives an aligned frame.
 */
WALK_INLINE bool walk_is_coroutine_entry(const struct walk *walk, __u64 pc, __u64 cfa)
{
	return (!pc || pc == 0xdeaddeaddeaddead) && !walk->interrupted && cfa % 16 == 0 &&
	       walk_is_off_first_stack(walk);
}

/* Makes the caller the current frame. */
WALK_INLINE enum unwind_outcome walk_enter(struct walk *walk, __u64 pc, __u64 sp, bool interrupted)
{
	pc &= walk->code_mask;
	/*
	 * By a rule, zero is like any address that is no code: user space looks for a better rule.
	 */
	if (!pc && walk->guessed)
		return UNWIND_CHAIN_END;
	if (sp <= walk->sp && ++walk->switches > WALK_MAX_SWITCHES)
		return UNWIND_BAD_FRAME;
	walk->sp = sp;
	walk->interrupted = interrupted;
	walk->address = pc - !interrupted;
	return UNWIND_CONTINUE;
}

WALK_INLINE enum unwind_outcome walk_frame_pointer(struct walk *walk, void *reader)
{
	__u64 word = walk_word_size(walk), fp = walk->fp.value;

	if (walk->fp.source == WALK_LOST)
		return UNWIND_CHAIN_END;
	if (walk->fp.source == WALK_SAVED) {
		if (!walk_read_word(walk, fp, reader))
			return UNWIND_UNREADABLE;
		fp = walk->words[0];
	}
	if (fp < walk->sp || (fp & (word - 1)) || !walk_read_record(walk, fp, reader))
		return UNWIND_CHAIN_END;
	walk->fp.value = walk->words[0];
	walk->fp.source = WALK_KNOWN;
	walk->aux.source = WALK_LOST;
	walk->others_source = WALK_LOST;
	/* On arm64 the record may lie anywhere in its frame. */
	walk->sp_unknown = WALK_ARM64;
	return walk_enter(walk, walk->words[1], fp + 2 * word, false);
}

WALK_INLINE enum unwind_outcome walk_signal(struct walk *walk, const struct unwind_rule *rule,
					    void *reader)
{
	__u64 pc_offset = WALK_ARM64 ? 32 * 8 : walk_is_32_bit(walk) ? 14 * 4 : 16 * 8;
	__u64 pc;

	if (WALK_ARM64 && walk->sp_unknown)
		return UNWIND_CHAIN_END;
	walk->context = walk->sp + rule->cfa_offset;
	if (!walk_read_word(walk, walk->context + pc_offset, reader))
		return UNWIND_UNREADABLE;
	pc = walk->words[0];
	if (!walk_read_word(walk, walk_context_slot(walk, walk->sp_number), reader))
		return UNWIND_UNREADABLE;
	walk->fp.value = walk_context_slot(walk, walk->fp_number);
	walk->aux.value = walk_context_slot(walk, walk->aux_number);
	walk->fp.source = WALK_SAVED;
	walk->aux.source = WALK_SAVED;
	walk->others_source = WALK_SAVED;
	return walk_enter(walk, pc, walk->words[0], true);
}

/*
 * Puts into words[0] the stack pointer that a goroutine had when its thread left for the system
 * stack. The offsets within the runtime's g are those of Go 1.16 to 1.20; stack.hi has not moved
 * since, and later versions need no other.
 */
WALK_INLINE enum unwind_outcome walk_find_goroutine(struct walk *walk,
						    const struct unwind_rule *rule, void *reader)
{
	enum {
		G_REGISTER = 14,
		G_STACK_HI = 8,
		G_M = 48,
		G_SCHED_SP = 56,
		G_SCHED_BP = 104
	};
	__u64 *words = walk->words, g, depth, fp;

	if (rule->kind == UNWIND_RULE_GO_CGO_CALL) {
		if (!walk_read(reader, walk->sp + rule->load_offset, words, 16))
			return UNWIND_UNREADABLE;
		depth = words[0];
		/* With no g there was no switch, and the depth is the stack pointer itself. */
		if (!words[1])
			return UNWIND_CONTINUE;
		if (!walk_read(reader, words[1] + G_STACK_HI, words, 8))
			return UNWIND_UNREADABLE;
		words[0] -= depth;
		return UNWIND_CONTINUE;
	}
	/* Assembly may have borrowed the register. The g is right if it has our FP. */
	fp = walk->fp.value;
	if (walk->fp.source != WALK_KNOWN)
		return UNWIND_UNSUPPORTED;
	if (!walk_read(reader, walk->registers.general[G_REGISTER] + G_M, words, 8) ||
	    !walk_read(reader, words[0] + rule->load_offset, words, 8))
		return UNWIND_UNREADABLE;
	g = words[0];
	if (!walk_read(reader, g + G_SCHED_BP, words + 1, 8) ||
	    !walk_read(reader, g + G_SCHED_SP, words, 8))
		return UNWIND_UNREADABLE;
	return words[1] == fp ? UNWIND_CONTINUE : UNWIND_UNSUPPORTED;
}

/* Puts the CFA into words[0]. */
WALK_INLINE enum unwind_outcome walk_find_cfa(struct walk *walk, const struct unwind_rule *rule,
					      void *reader)
{
	__u32 number = rule->cfa_register;
	__s64 offset = rule->cfa_offset;
	enum unwind_outcome outcome;
	__u64 address;

	/* A function that has a frame record points FP at it before it makes a call. */
	if (WALK_ARM64 && walk->sp_unknown && number == UNWIND_ARM64_SP &&
	    (rule->flags & UNWIND_FLAG_FRAME_RECORD)) {
		number = UNWIND_ARM64_FP;
		if (UNWIND_SLOT_PLACE(rule->fp_slot) == UNWIND_PLACE_AT_CFA)
			offset = 0;
		offset -= UNWIND_SLOT_OFFSET(rule->fp_slot);
	}
	if (!WALK_ARM64 && rule->kind >= UNWIND_RULE_GO_SYSTEM_STACK)
		outcome = walk_find_goroutine(walk, rule, reader);
	else
		outcome = walk_load(walk, number, reader);
	if (outcome != UNWIND_CONTINUE)
		return outcome;
	if (rule->kind == UNWIND_RULE_CFA_INDIRECT) {
		address = walk->words[0] + rule->load_offset;
		if (rule->flags & UNWIND_FLAG_INDEXED) {
			outcome = walk_load(walk, rule->index_register, reader);
			if (outcome != UNWIND_CONTINUE)
				return outcome;
			address += walk->words[0] * walk_word_size(walk);
		}
		if (!walk_read_word(walk, address, reader) ||
		    ((rule->flags & UNWIND_FLAG_LOADS_TWICE) &&
		     !walk_read_word(walk, walk->words[0], reader)))
			return UNWIND_UNREADABLE;
	}
	walk->words[0] += offset;
	return UNWIND_CONTINUE;
}

/* `cfa`, `sp` and `fp` belong to the current frame. */
WALK_INLINE __u64 walk_slot_address(__s16 slot, __u64 cfa, __u64 sp, __u64 fp)
{
	__u32 place = UNWIND_SLOT_PLACE(slot);
	__u64 base = place == UNWIND_PLACE_AT_CFA ? cfa : place == UNWIND_PLACE_AT_SP ? sp : fp;

	return base + UNWIND_SLOT_OFFSET(slot);
}

WALK_INLINE void walk_restore(struct walk_register *to, __s16 slot, __u64 cfa, __u64 sp, __u64 fp)
{
	if (UNWIND_SLOT_PLACE(slot) == UNWIND_PLACE_SAME)
		return;
	to->value = walk_slot_address(slot, cfa, sp, fp);
	to->source = UNWIND_SLOT_PLACE(slot) == UNWIND_PLACE_LOST ? WALK_LOST : WALK_SAVED;
}

WALK_INLINE enum unwind_outcome walk_table(struct walk *walk, const struct unwind_rule *rule,
					   void *reader)
{
	enum unwind_outcome outcome = walk_find_cfa(walk, rule, reader);
	__u64 cfa = walk->words[0], sp = walk->sp, fp = 0, pc;

	if (outcome != UNWIND_CONTINUE)
		return outcome;
	if (WALK_ARM64 && walk->sp_unknown)
		sp = cfa - rule->cfa_offset;
	/* A rule has no slot at FP unless FP's own is. */
	if (UNWIND_SLOT_PLACE(rule->fp_slot) == UNWIND_PLACE_AT_FP) {
		outcome = walk_load(walk, walk->fp_number, reader);
		if (outcome != UNWIND_CONTINUE)
			return outcome;
		fp = walk->words[0];
	}
	if (rule->flags & UNWIND_FLAG_FRAME_RECORD) {
		if (!walk_read_record(walk, walk_slot_address(rule->fp_slot, cfa, sp, fp), reader))
			return UNWIND_UNREADABLE;
		walk->fp.value = walk->words[0];
		walk->fp.source = WALK_KNOWN;
		pc = walk->words[1];
	} else {
		if (UNWIND_SLOT_PLACE(rule->return_slot) == UNWIND_PLACE_REGISTER) {
			__u32 number = UNWIND_SLOT_OFFSET(rule->return_slot) >> 2;

			/* A call has overwritten the link register. */
			if (WALK_ARM64 && number == UNWIND_ARM64_LR && !walk->interrupted)
				return UNWIND_BAD_FRAME;
			outcome = walk_load(walk, number, reader);
			if (outcome != UNWIND_CONTINUE)
				return outcome;
		} else if (!walk_read_return(walk,
					     walk_slot_address(rule->return_slot, cfa, sp, fp),
					     reader)) {
			return UNWIND_UNREADABLE;
		}
		pc = walk->words[0];
		walk_restore(&walk->fp, rule->fp_slot, cfa, sp, fp);
	}
	if (walk_is_coroutine_entry(walk, pc, cfa))
		return UNWIND_ROOT;
	walk_restore(&walk->aux, rule->aux_slot, cfa, sp, fp);
	if (rule->flags & UNWIND_FLAG_CLOBBERS)
		walk->others_source = WALK_LOST;
	if (WALK_ARM64)
		walk->sp_unknown = false;
	return walk_enter(walk, pc, cfa, rule->flags & UNWIND_FLAG_INTERRUPTS);
}

/* Whether a table has no rule to give, so that the code itself must be examined. */
WALK_INLINE bool walk_rule_is_missing(const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_RULE_FRAME_POINTER || rule->kind == UNWIND_RULE_NO_FRAME;
}

/* The address by which to name the current frame, given its rule. */
WALK_INLINE __u64 walk_frame_address(const struct walk *walk, const struct unwind_rule *rule)
{
	return walk->address + !!(rule->flags & UNWIND_FLAG_NO_CALL);
}

/*
 * Applies the rule for `walk->address`. After UNWIND_CONTINUE, the caller is the current frame.
 * The includer must check that its address is code before it takes it for a frame.
 */
WALK_INLINE enum unwind_outcome walk_step(struct walk *walk, const struct unwind_rule *rule,
					  void *reader)
{
	__u8 kind = rule->kind;

	walk->guessed = kind == UNWIND_RULE_FRAME_POINTER;
	if ((rule->flags & UNWIND_FLAG_CLONED) && walk->others_source == WALK_KNOWN &&
	    !walk->registers.general[0])
		return UNWIND_ROOT;
	if (kind >= UNWIND_RULE_CFA && kind <= UNWIND_RULE_GO_CGO_CALL)
		return walk_table(walk, rule, reader);
	/* Above the first stack pointer lie the program's arguments, and no frame. */
	if (kind == UNWIND_RULE_ROOT || (walk->sp == walk->registers.start_stack && walk->sp))
		return UNWIND_ROOT;
	if (kind == UNWIND_RULE_FRAME_POINTER)
		return walk_frame_pointer(walk, reader);
	if (kind == UNWIND_RULE_SIGNAL)
		return walk_signal(walk, rule, reader);
	return kind == UNWIND_RULE_NO_FRAME ? UNWIND_CHAIN_END : UNWIND_UNSUPPORTED;
}
