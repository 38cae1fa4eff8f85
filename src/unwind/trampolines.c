#include "unwind/trampolines.h"

#include <elf.h>
#include <string.h>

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
	/* glibc's __start_context, below a makecontext() function: mov %rbx,%rsp; mov (%rsp),%rdi
	 */
	{ CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0, EM_X86_64, UNWIND_RULE_ROOT, 0 },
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

static void paint_clone_site(struct canvas *canvas, const struct clone_site *site, uint64_t address)
{
	uint64_t start = address + site->shared_from;
	const struct unwind_rule *painted = canvas_rule_at(canvas, start);
	struct unwind_rule rule = painted ? *painted : UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME);

	rule.flags |= UNWIND_FLAG_CLONED;
	if (canvas_matches(canvas, address + site->check_at, &site->check, 1))
		canvas_overpaint(canvas, start, start + site->shared_size, rule);
}

static void paint_at(struct canvas *canvas, const struct trampoline *trampoline, uint64_t address)
{
	struct unwind_rule rule = { .kind = trampoline->kind,
				    .cfa_offset = trampoline->registers_offset };
	struct unwind_rule before = rule;

	/* A return address is looked up one byte early. */
	before.flags = UNWIND_FLAG_NO_CALL;
	canvas_overpaint(canvas, address - 1, address, before);
	canvas_overpaint(canvas, address, address + trampoline->size, rule);
	if (trampoline->first_size) {
		rule.cfa_offset -= canvas->abi->word_size;
		canvas_overpaint(canvas, address + trampoline->first_size,
				 address + trampoline->size, rule);
	}
}

void trampolines_paint(struct canvas *canvas)
{
	uint64_t start = canvas->start - MIN(canvas->start - canvas->code_start, 16);
	size_t size = MIN(canvas->code_end - start, canvas->end - start + 16);
	const uint8_t *code = canvas_code(canvas, start, size);

	for (size_t i = 0; code && i < ARRAY_SIZE(clone_sites); i++) {
		const struct clone_site *site = &clone_sites[i];

		if (site->machine != canvas->abi->machine)
			continue;
		for (const uint8_t *at = code;
		     (at = memmem(at, code + size - at, site->code, site->size)); at++)
			paint_clone_site(canvas, site, start + (at - code));
	}
	for (size_t i = 0; code && i < ARRAY_SIZE(trampolines); i++) {
		const struct trampoline *trampoline = &trampolines[i];

		if (trampoline->machine != canvas->abi->machine)
			continue;
		for (const uint8_t *at = code;
		     (at = memmem(at, code + size - at, trampoline->code, trampoline->size)); at++)
			paint_at(canvas, trampoline, start + (at - code));
	}
}
