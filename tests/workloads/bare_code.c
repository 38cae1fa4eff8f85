/*
 * bare_code SCENE [MS]: spends its time under x86-64 code that has no unwind table, or on a stack
 * that is not the thread's own. Build it with frame pointers, so that they can mislead.
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define CODE(literal) literal, sizeof(literal) - 1

typedef void function(void);
typedef void caller(function *, void *);

static double ms;
static char other_stack[1 << 16] __attribute__((aligned(16)));

FRAME static void leaf(void)
{
	BURN(200000);
}

FRAME static void work(void)
{
	FOR_MS(ms)
	leaf();
}

FRAME static void work_and_exit(void)
{
	work();
	usleep(200000);
	_exit(0);
}

/* Leaves return addresses where the next function's frame will be. */
FRAME static void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	KEEP_FRAME();
}

/* Every call puts its code at the same address. */
FRAME static void run_generated(const char *code, size_t size, function *callee, void *argument)
{
	static char *memory;

	if (!memory)
		memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(memory, code, size);
	litter(20);
	((caller *)memory)(callee, argument);
	KEEP_FRAME();
}

/* sub $0x78,%rsp; call *%rdi; add $0x78,%rsp; ret */
FRAME static void without_frame_pointer(void)
{
	run_generated(CODE("\x48\x83\xec\x78\xff\xd7\x48\x83\xc4\x78\xc3"), work, NULL);
	KEEP_FRAME();
}

/* 1: dec %rsi; jne 1b; ret */
FRAME static void without_frame(void)
{
	FOR_MS(ms)
	run_generated(CODE("\x48\xff\xce\x75\xfb\xc3"), NULL, (void *)5000000);
}

/* The first scene's code, and then the same with a frame of 0x18 bytes. */
FRAME static void replaced(void)
{
	without_frame_pointer();
	run_generated(CODE("\x48\x83\xec\x18\xff\xd7\x48\x83\xc4\x18\xc3"), work, NULL);
	KEEP_FRAME();
}

/* push %rbp; mov %rsp,%rbp; sub $0x70,%rsp; 1: call *%rdi; jmp 1b */
FRAME static void endless(void)
{
	run_generated(CODE("\x55\x48\x89\xe5\x48\x83\xec\x70\xff\xd7\xeb\xfc"), work_and_exit,
		      NULL);
	KEEP_FRAME();
}

/* sub $0x78,%rsp; 1: call *%rdi; jmp 1b. Nothing tells where its caller is. */
FRAME static void endless_without_frame_pointer(void)
{
	run_generated(CODE("\x48\x83\xec\x78\xff\xd7\xeb\xfc"), work_and_exit, NULL);
	KEEP_FRAME();
}

caller aligned_by_register, aligned_by_slot, switch_stack;
void start_coroutine(function *entry, void *stack, function *return_address);

/* As in OpenBLAS; as in libjpeg-turbo; as in Ruby's fibers; and as in OCaml's. */
__asm__(".text\n"
	".type aligned_by_register, @function\n"
	"aligned_by_register:\n"
	"	push %rbx; mov %rsp,%rbx; sub $300,%rsp; and $-4096,%rsp\n"
	"	call *%rdi\n"
	"	mov %rbx,%rsp; pop %rbx; ret\n"
	".size aligned_by_register, . - aligned_by_register\n"
	".type aligned_by_slot, @function\n"
	"aligned_by_slot:\n"
	"	push %rbp; mov %rsp,%rax; sub $4,%rsp; and $-32,%rsp; mov %rax,(%rsp)\n"
	"	mov %rsp,%rbp; sub $64,%rsp\n"
	"	call *%rdi\n"
	"	mov %rbp,%rsp; pop %rsp; pop %rbp; ret\n"
	".size aligned_by_slot, . - aligned_by_slot\n"
	"start_coroutine:\n"
	"	mov %rsi,%rsp; push %rdx; jmp *%rdi\n"
	".type switch_stack, @function\n"
	"switch_stack: .cfi_startproc; .cfi_signal_frame\n"
	"	push %rax; .cfi_adjust_cfa_offset 8\n"
	"	mov %rsp,-8(%rsi); lea -8(%rsi),%rax; mov %rax,-16(%rsi); lea -16(%rsi),%rsp\n"
	/* DW_CFA_def_cfa_expression: **rsp + 16 */
	"	.cfi_escape 0x0f, 6, 0x77, 0, 0x06, 0x06, 0x23, 16\n"
	"	call *%rdi\n"
	"	mov 8(%rsp),%rsp; .cfi_def_cfa %rsp, 16\n"
	"	pop %rax; .cfi_adjust_cfa_offset -8\n"
	"	ret; .cfi_endproc\n"
	".size switch_stack, . - switch_stack\n");

FRAME static void by_slot(void)
{
	aligned_by_slot(work, NULL);
	KEEP_FRAME();
}

FRAME static void assembly(void)
{
	aligned_by_register(by_slot, NULL);
	KEEP_FRAME();
}

FRAME static void coroutine(void)
{
	start_coroutine(work_and_exit, other_stack + sizeof(other_stack), NULL);
}

FRAME static void on_return(void)
{
	_exit(1);
}

FRAME static void coroutine_with_guard(void)
{
	start_coroutine(work_and_exit, other_stack + sizeof(other_stack), on_return);
}

FRAME static void switched(void)
{
	switch_stack(work, other_stack + sizeof(other_stack));
	KEEP_FRAME();
}

/* Fills its frame, as the pages of an untouched one cost a copy nothing. */
FRAME static void large_frame(size_t size, function *callee)
{
	char *frame = __builtin_alloca(size);

	memset(frame, 1, size);
	callee();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

FRAME static void second_large_frame(void)
{
	large_frame(150 << 10, work);
	KEEP_FRAME();
}

FRAME static void large_frames(void)
{
	large_frame(150 << 10, second_large_frame);
	KEEP_FRAME();
}

FRAME static void huge_frame(void)
{
	large_frame(3 << 20, work);
	KEEP_FRAME();
}

/* The stack that it leaves is far from the top of the thread's own. */
FRAME static void switched_when_deep(void)
{
	large_frame(40 << 10, switched);
	KEEP_FRAME();
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	function *run;
} scenes[] = {
	SCENE(without_frame_pointer),
	SCENE(without_frame),
	SCENE(replaced),
	SCENE(endless),
	SCENE(endless_without_frame_pointer),
	SCENE(assembly),
	SCENE(coroutine),
	SCENE(coroutine_with_guard),
	SCENE(switched),
	SCENE(switched_when_deep),
	SCENE(large_frames),
	SCENE(huge_frame),
};

int main(int argc, char **argv)
{
	ms = argument(argc, argv, 2, 300);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].run();
			/*
			 * Generated code is read from the process, so it must outlast the samples.
			 */
			usleep(200000);
			return 0;
		}
	}
	return 2;
}
