#include "unwind/trampolines.h"

#include <elf.h>
#include <string.h>

#include "unwind/retpoline.h"

struct trampoline {
	const char *code;
	uint8_t size;
	uint8_t first_size; /* of a first instruction that pops a word, or 0 */
	uint16_t machine;
	uint8_t kind;
	int32_t registers_offset; /* from SP to those in the kernel's signal frame */
};

#define CODE(literal) literal, sizeof(literal) - 1

static const struct trampoline trampolines[] = {
	/* mov $__NR_rt_sigreturn,%rax; syscall. SP is at the ucontext. */
	{ CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 0, EM_X86_64, UNWIND_RULE_SIGNAL, 40 },
	{ CODE("\xb8\x0f\0\0\0\x0f\x05"), 0, EM_X86_64, UNWIND_RULE_SIGNAL, 40 },
	/* mov $__NR_rt_sigreturn,%eax; int $0x80. SP is at three arguments and the siginfo. */
	{ CODE("\xb8\xad\0\0\0\xcd\x80"), 0, EM_386, UNWIND_RULE_SIGNAL, 12 + 128 + 20 },
	/* pop %eax; mov $__NR_sigreturn,%eax; int $0x80. SP is at the signal's number. */
	{ CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 1, EM_386, UNWIND_RULE_SIGNAL, 4 },
	/* mov x8, #__NR_rt_sigreturn; svc #0. SP is at the siginfo. */
	{ CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 0, EM_AARCH64, UNWIND_RULE_SIGNAL, 128 + 176 + 8 },
	/*
	 * glibc's __start_context, below a makecontext() function: mov %rbx,%rsp; mov (%rsp),%rdi
	 */
	{ CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0, EM_X86_64, UNWIND_RULE_ROOT, 0 },
	/*
	 * Boost.Context's, which programs also copy: jmp *%rbx; [endbr64;] xor %rdi,%rdi; call
	 * _exit. The context's function returns to what follows the jump.
	 */
	{ CODE("\xff\xe3\x48\x31\xff\xe8"), 0, EM_X86_64, UNWIND_RULE_ROOT, 0 },
	{ CODE("\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8"), 0, EM_X86_64, UNWIND_RULE_ROOT, 0 },
	/* The child's part of musl's clone(), which calls a thread's function. */
	{ CODE("\x31\xed\x5f\x41\xff\xd1"), 0, EM_X86_64, UNWIND_RULE_ROOT, 0 },
	{ CODE("\x89\xe8\x31\xed\xff\xd0\x89\xc3\x31\xc0\x40"), 0, EM_386, UNWIND_RULE_ROOT, 0 },
	{ CODE("\xe1\x03\xc1\xa8\x20\0\x3f\xd6\xa8\x0b\x80\xd2"), 0, EM_AARCH64, UNWIND_RULE_ROOT,
	  0 },
};

/* clone()'s system call, and the test that tells the new thread from the old. */
static const struct clone_site {
	const char *code;
	uint8_t size;
	uint16_t machine;
	uint8_t shared_from, shared_size; /* what both threads run */
	uint8_t check_at, check;	  /* one more byte, beyond a branch's distance */
} clone_sites[] = {
	/* glibc: syscall; test %rax,%rax; jl; je .+3; ret */
	{ CODE("\x0f\x05\x48\x85\xc0\x7c"), EM_X86_64, 2, 7, 9, 0xc3 },
	/* musl: syscall; test %eax,%eax; jne; xor %ebp,%ebp; pop %rdi */
	{ CODE("\x0f\x05\x85\xc0\x75"), EM_X86_64, 2, 4, 8, 0x5f },
	/* mov x8, #__NR_clone; svc #0; then glibc's cmp x0, #0; b.eq, or musl's cbz x0; ret */
	{ CODE("\x88\x1b\x80\xd2\x01\0\0\xd4\x1f\0\0\xf1"), EM_AARCH64, 8, 8, 15, 0x54 },
	{ CODE("\x88\x1b\x80\xd2\x01\0\0\xd4\x40\0\0\xb4"), EM_AARCH64, 8, 4, 15, 0xd6 },
};

static void fill_clone_site(struct draft *draft, const struct clone_site *site, uint64_t address)
{
	uint64_t start = address + site->shared_from;
	const struct unwind_rule *filled = draft_rule_at(draft, start);
	struct unwind_rule rule = filled ? *filled : UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME);

	rule.flags |= UNWIND_FLAG_CLONED;
	if (draft_matches(draft, address + site->check_at, &site->check, 1))
		draft_replace(draft, start, start + site->shared_size, rule);
}

static void fill_at(struct draft *draft, const struct trampoline *trampoline, uint64_t address)
{
	struct unwind_rule rule = { .kind = trampoline->kind,
				    .cfa_offset = trampoline->registers_offset };
	struct unwind_rule before = rule;

	/* A return address is looked up one byte early. */
	before.flags = UNWIND_FLAG_NO_CALL;
	draft_replace(draft, address - 1, address, before);
	draft_replace(draft, address, address + trampoline->size, rule);
	if (trampoline->first_size) {
		rule.cfa_offset -= draft->abi->word_size;
		draft_replace(draft, address + trampoline->first_size, address + trampoline->size,
			      rule);
	}
}

typedef uint8_t bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

enum {
	/* No pattern is longer. */
	PATTERN_SIZE = 16,
	RARE_PAIRS = 5,
};

/*
 * Every pattern must hold one of these pairs of bytes, or it will not be found. They are rare in
 * code, so one quick pass for them rules out nearly all of a page.
 */
static const struct {
	uint16_t machine;
	uint16_t pairs[RARE_PAIRS]; /* the first byte is the high one; repeats fill the list */
} rare_pairs[] = {
	{ EM_X86_64, { 0x0f05, 0xdc48, 0xffe3, 0xed5f, 0xaee8 } },
	{ EM_386, { 0xcd80, 0xcd80, 0xcd80, 0xcd80, 0xedff } },
	{ EM_AARCH64, { 0x1180, 0x1180, 0x1180, 0x1b80, 0x03c1 } },
};

/* Whether one of the pairs starts in the 16 bytes at `at`. It reads one more. */
static bool has_rare_pair(const uint8_t *at, const bytes16 wanted[RARE_PAIRS][2])
{
	const bytes16 first = *(const bytes16 *)at, second = *(const bytes16 *)(at + 1);
	const bytes16 hits = (bytes16)(((first == wanted[0][0]) & (second == wanted[0][1])) |
				       ((first == wanted[1][0]) & (second == wanted[1][1])) |
				       ((first == wanted[2][0]) & (second == wanted[2][1])) |
				       ((first == wanted[3][0]) & (second == wanted[3][1])) |
				       ((first == wanted[4][0]) & (second == wanted[4][1])));
	uint64_t halves[2];

	memcpy(halves, &hits, sizeof(halves));
	return halves[0] | halves[1];
}

/* Fills in the patterns that start from `start` and lie wholly before `end`. */
static void fill_between(struct draft *draft, uint64_t start, uint64_t end)
{
	const uint8_t *code = draft_code(draft, start, end - start), *stop = code + (end - start);

	for (size_t i = 0; i < ARRAY_SIZE(clone_sites); i++) {
		const struct clone_site *site = &clone_sites[i];

		for (const uint8_t *at = code; site->machine == draft->abi->machine &&
					       (at = memmem(at, stop - at, site->code, site->size));
		     at++)
			fill_clone_site(draft, site, start + (at - code));
	}
	for (size_t i = 0; i < ARRAY_SIZE(trampolines); i++) {
		const struct trampoline *trampoline = &trampolines[i];

		for (const uint8_t *at = code;
		     trampoline->machine == draft->abi->machine &&
		     (at = memmem(at, stop - at, trampoline->code, trampoline->size));
		     at++)
			fill_at(draft, trampoline, start + (at - code));
	}
	for (const uint8_t *at = code;
	     draft->abi->machine == EM_X86_64 && (at = memmem(at, stop - at, CODE(RETPOLINE_TRAP)));
	     at++)
		retpoline_fill(draft, start + (at - code));
}

void trampolines_fill(struct draft *draft)
{
	const uint64_t start = draft->start - MIN(draft->start - draft->code_start, PATTERN_SIZE);
	const uint64_t end = MIN(draft->code_end, draft->end + PATTERN_SIZE);
	const uint8_t *code = draft_code(draft, start, end - start);
	const uint16_t *pairs = NULL;
	bytes16 wanted[RARE_PAIRS][2];

	for (size_t i = 0; i < ARRAY_SIZE(rare_pairs); i++)
		pairs = rare_pairs[i].machine == draft->abi->machine ? rare_pairs[i].pairs : pairs;
	if (!code || !pairs)
		return;
	for (size_t i = 0; i < RARE_PAIRS; i++) {
		memset(&wanted[i][0], pairs[i] >> 8, sizeof(bytes16));
		memset(&wanted[i][1], pairs[i] & 0xff, sizeof(bytes16));
	}
	for (uint64_t at = start; at < end; at += sizeof(bytes16)) {
		if (end - at <= sizeof(bytes16) || has_rare_pair(code + (at - start), wanted))
			fill_between(draft, at - MIN(at - start, PATTERN_SIZE),
				     MIN(end, at + sizeof(bytes16) + PATTERN_SIZE));
	}
}
