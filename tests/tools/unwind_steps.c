/*
 * unwind_steps all|marked PROGRAM [ARGUMENT...]
 *
 * Single-steps a program, keeps its true stack from the calls and returns that it makes, and
 * compares the unwinder's at every instruction. `marked` runs freely but between two SIGURGs.
 * Prints each place where they differ, and then the counts as JSON.
 */
#include <signal.h>

#include "base/table.h"
#include "tracee.h"

struct call {
	uint64_t frame; /* as the unwinder gives it */
	uint64_t resume_pc, resume_sp;
};

struct stepper {
	struct tracee tracee;
	ARRAY(struct call) calls;
	struct table reported;
	uint64_t whole, truncated, wrong;
};

/* Where the function that was just entered would return to, and with what stack pointer. */
static struct call entry_call(const struct tracee *tracee)
{
	struct call call = { .resume_sp = tracee->sp };

#ifdef __aarch64__
	call.resume_pc = tracee->registers.general[UNWIND_ARM64_LR];
#else
	tracee_read(tracee, tracee->sp, &call.resume_pc, tracee->registers.word_size);
	call.resume_sp += tracee->registers.word_size;
#endif
	call.frame = call.resume_pc - 1;
	return call;
}

static void follow(struct stepper *stepper, uint64_t old_pc, uint64_t old_sp, bool got_signal)
{
	const struct tracee *tracee = &stepper->tracee;
	struct call call = entry_call(tracee);
	uint64_t pc = tracee->registers.pc, length = call.resume_pc - old_pc;

	if (got_signal) {
		array_push(&stepper->calls, (struct call){ old_pc, old_pc, old_sp });
		call.frame = call.resume_pc;
		array_push(&stepper->calls, call);
		return;
	}
	/* musl's dynamic linker drops its frames before it jumps to the program. */
	if (tracee->sp == tracee->registers.start_stack && tracee->sp > old_sp + 64)
		stepper->calls.len = 0;
	/* The last two, because the step that leaves a signal frame may skip its trampoline. */
	for (size_t i = stepper->calls.len; i-- && i + 2 >= stepper->calls.len;) {
		if (pc == stepper->calls.items[i].resume_pc &&
		    tracee->sp >= stepper->calls.items[i].resume_sp) {
			stepper->calls.len = i;
			return;
		}
	}
#ifdef __aarch64__
	uint32_t instruction = 0;

	tracee_read(tracee, old_pc, &instruction, sizeof(instruction));
	if (instruction >> 26 != 0x25 && (instruction & 0xfeff0000) != 0xd63f0000)
		return;
#else
	/* 32-bit code calls the next instruction to learn its address. */
	if (pc == call.resume_pc && tracee->registers.word_size == 4)
		return;
#endif
	if (call.resume_sp == old_sp && length >= 2 && length <= 15)
		array_push(&stepper->calls, call);
}

static void print_address(struct tracee *tracee, uint64_t address)
{
	struct code_location location;

	if (tracee_locate(tracee, address, &location) && location.binary)
		printf(" %s+%" PRIx64, basename(binary_path(location.binary)), location.offset);
	else
		printf(" %" PRIx64, address);
}

static void check(struct stepper *stepper)
{
	struct tracee *tracee = &stepper->tracee;
	enum unwind_outcome outcome = tracee_unwind(tracee);
	size_t count = stepper->calls.len, same = 1;
	bool is_wrong, is_new;

	while (same < tracee->depth && same <= count &&
	       tracee->frames[same] == stepper->calls.items[count - same].frame)
		same++;
	is_wrong = same < tracee->depth || (outcome == UNWIND_ROOT && same <= count);
	if (!is_wrong && outcome == UNWIND_ROOT) {
		stepper->whole++;
		return;
	}
	++*(is_wrong ? &stepper->wrong : &stepper->truncated);
	table_insert(&stepper->reported, &tracee->frames[same - 1], &is_new);
	if (is_new) {
		printf("%s (outcome %d) after", is_wrong ? "wrong" : "truncated", outcome);
		print_address(tracee, tracee->frames[same - 1]);
		printf(", with the leaf at");
		print_address(tracee, tracee->frames[0]);
		putchar('\n');
	}
}

/* The signal that stopped it, or 0 if it has ended. */
static int resume(pid_t pid, enum __ptrace_request request, int signal)
{
	int status;

	if (ptrace(request, pid, 0, (long)signal) < 0 || waitpid(pid, &status, 0) < 0)
		err(2, "cannot resume the program");
	if (!WIFSTOPPED(status) && status)
		errx(2, "the program failed with status %#x", status);
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* Takes the frames at the first mark on trust, if they are whole. */
static void run_to_mark(struct stepper *stepper)
{
	struct tracee *tracee = &stepper->tracee;

	if (resume(tracee->tid, PTRACE_CONT, 0) != SIGURG)
		errx(2, "the program has no mark");
	tracee_read_registers(tracee);
	if (tracee_unwind(tracee) != UNWIND_ROOT)
		errx(2, "the stack at the mark is not whole");
	for (size_t i = tracee->depth; --i;)
		array_push(&stepper->calls,
			   (struct call){ tracee->frames[i], tracee->frames[i] + 1, 0 });
}

int main(int argc, char **argv)
{
	static struct stepper stepper;
	struct tracee *tracee = &stepper.tracee;
	bool is_marked = argc > 1 && strcmp(argv[1], "marked") == 0;
	int signal = 0;
	pid_t pid;

	if (argc < 3)
		errx(2, "usage: unwind_steps all|marked PROGRAM [ARGUMENT...]");
	pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[2], argv + 2);
		err(2, "%s", argv[2]);
	}
	if (waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL) < 0)
		err(2, "cannot trace %s", argv[2]);
	stepper.reported = TABLE_OF_KEYS(uint64_t);
	tracee_init(tracee, pid);
	if (is_marked)
		run_to_mark(&stepper);
	tracee_read_registers(tracee);
	for (;;) {
		uint64_t pc = tracee->registers.pc, sp = tracee->sp;
		int stop;

		check(&stepper);
		stop = resume(pid, PTRACE_SINGLESTEP, signal);
		if (!stop || (stop == SIGURG && is_marked))
			break;
		tracee_read_registers(tracee);
		if (tracee->registers.pc != pc)
			follow(&stepper, pc, sp, signal);
		signal = stop == SIGTRAP || stop == SIGURG ? 0 : stop;
	}
	printf("{\"whole\": %" PRIu64 ", \"truncated\": %" PRIu64 ", \"wrong\": %" PRIu64 "}\n",
	       stepper.whole, stepper.truncated, stepper.wrong);
	return 0;
}
