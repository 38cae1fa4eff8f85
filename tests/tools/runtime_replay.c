/*
 * Runs a runtime's whole row, and its walker compiled for the host, on memory that was captured
 * from a real process. It needs no root.
 *
 *	runtime_replay [--lines] [--damage ROUNDS] COMMAND...
 *	runtime_replay [--lines] [--main-thread] [--late] --steps BURSTS COMMAND...
 *
 * The command says "ready" on its standard output once it is where the test wants it. It is then
 * stopped, copied and killed. The output is a line for each thread that has a runtime's frames,
 * root first, in which "|" marks a call of the eval loop. With --damage, the replay is repeated
 * that often with some of the words that it read overwritten, and must neither crash nor hang.
 *
 * With --steps the command keeps running, and its second thread is single-stepped in short bursts.
 * The output is then a line for each instruction that is new: its address, a space and its frames.
 * --late dates each stack before the command's start, as if its copy had waited all that time.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture.h"
#include "process/status.h"
#include "runtime/host_platform.h"
#include "runtime/step.h"
#include "runtime/table.h"
#include "runtime_walkers.h"
#include "stepping.h"

#define BURST_STEPS 400

struct thread {
	struct unwind_registers registers;
	uint64_t sp;
	uint64_t pointer;
	bool is_main;
};

struct replay {
	struct tracee tracee;
	struct capture capture;
	ARRAY(struct thread) threads;
	struct runtime_attachment located;
	struct sampler_config config;
	FILE *out; /* NULL while the memory is damaged */
	long bursts;
	bool steps_main_thread, is_late;

	/* Of one round. */
	struct runtime_attachment attachment;
	struct runtime_host host;
	struct name_feed *feed;
	struct name_store *names;
};

static pid_t start(char **command)
{
	char word[8] = "";
	int ends[2];
	pid_t pid;

	if (pipe(ends) < 0 || (pid = fork()) < 0)
		err(2, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		execvp(command[0], command);
		err(2, "%s", command[0]);
	}
	close(ends[1]);
	if (read(ends[0], word, sizeof(word) - 1) <= 0 || !text_starts_with(word, "ready"))
		errx(2, "the command did not say that it is ready");
	return pid;
}

/* The command goes on to sleep, which it must have begun before it is stopped. */
static void wait_until_asleep(const struct tracee *tracee)
{
	for (int asleep = 0; asleep < 3; usleep(10000)) {
		FILE *stat = tracee_open(tracee, "stat");
		char line[1024],
			*name_end = fgets(line, sizeof(line), stat) ? strrchr(line, ')') : NULL;

		asleep = name_end && strchr("SZ", name_end[2]) ? asleep + 1 : 0;
		fclose(stat);
	}
}

static uint64_t thread_pointer(pid_t tid)
{
	uint64_t words[34] = { 0 };
	struct iovec vector = { words, sizeof(words) };

	ptrace(PTRACE_GETREGSET, tid, WALK_ARM64 ? NT_ARM_TLS : NT_PRSTATUS, &vector);
	return words[WALK_ARM64 ? 0 : 21];
}

static void capture_process(struct replay *replay, pid_t pid)
{
	AUTO_ARRAY pid_list tids = { 0 };
	struct tracee *tracee = &replay->tracee;

	tracee_init(tracee, pid);
	wait_until_asleep(tracee);
	task_list_threads(pid, &tids);
	array_for_each(tid, &tids) {
		if (ptrace(PTRACE_SEIZE, *tid, 0, 0) < 0 ||
		    ptrace(PTRACE_INTERRUPT, *tid, 0, 0) < 0 || waitpid(*tid, NULL, __WALL) < 0)
			continue;
		tracee->tid = *tid;
		tracee_read_registers(tracee);
		array_push(&replay->threads, (struct thread){ tracee->registers, tracee->sp,
							      thread_pointer(*tid), *tid == pid });
	}
	tracee->tid = pid;
	tracee_read_maps(tracee);
	capture_memory(&replay->capture, tracee);
	kill(pid, SIGKILL);
}

static void find_runtime(struct replay *replay)
{
	array_for_each(region, &replay->tracee.code) {
		AUTO_ARRAY runtime_build_list builds = { 0 };

		if (region->binary)
			runtime_probe_file(region->binary, ALL_RUNTIMES, &builds);
		array_for_each(build, &builds) {
			if (build->problem)
				errx(1, "%s", runtime_describe(build, build->problem));
			if (runtime_locate(build, region->binary, region->start,
					   region->end - region->start, region->offset,
					   &replay->located))
				return;
		}
	}
	errx(1, "the process has no runtime");
}

static bool learn(void *context, const void *record, size_t size)
{
	struct replay *replay = context;
	AUTO_FREE void *exact = xmemdup(record, size);

	runtime_by_id(replay->attachment.build.runtime)
		->learn(&replay->attachment, exact, size, replay->feed);
	return true;
}

static void print_text(const struct replay *replay, const char *text)
{
	if (replay->out)
		fputs(text, replay->out);
}

static void print_frame(struct replay *replay, uint64_t value, uint64_t second)
{
	const struct symbol_options options = { .lines = replay->config.lines };
	AUTO(frames_deinit) struct frames frames = { .options = &options };

	name_store_fill(replay->names, replay->feed);
	runtime_by_id(replay->attachment.build.runtime)
		->name_frame(replay->names, value, second, &frames);
	if (!frames.list.len)
		print_text(replay, FRAME_NAME_UNKNOWN ";");
	array_for_each(frame, &frames.list) {
		AUTO_FREE char *line = frame->line ? xasprintf(":%u", frame->line) : xstrdup("");
		AUTO_FREE char *text = frame->file ? xasprintf("%s (%s%s)", frame->name,
							       text_basename(frame->file), line)
						   : xstrdup(frame->name);

		print_text(replay, text);
		print_text(replay, frame->inlined ? "_[i];" : ";");
	}
}

static void walk_side_stack(struct replay *replay, const struct thread *thread,
			    const struct stack_snapshot *stack)
{
#define WALK_OF(name) [RUNTIME_##name] = name##_walk,
	static void (*const walks[RUNTIME_COUNT])(
		const struct runtime_call *) = { EACH_SIDE_STACK_RUNTIME(WALK_OF) };
	AUTO_FREE struct walker *walker = xcalloc(1, sizeof(*walker));
	remote_task target = { stack, &replay->host.memory };
	const struct runtime_call call = { walker, &target, &replay->host };
	const struct word_list *side = &walker->lists[LIST_SIDE];

	walker->walk.registers = thread->registers;
	walker->runtime.process = replay->host.process;
	walker->runtime.thread_pointer = thread->pointer;
	walker->runtime.is_main_thread = thread->is_main;
	block_cache_clear(&walker->cache);
	walks[replay->host.process.runtime](&call);
	for (size_t i = side->depth; i--;) {
		print_text(replay, side->words[i] & SIDE_WORD_ENTRY ? "|" : "");
		if (side->words[i] == SIDE_TRUNCATED)
			print_text(replay, FRAME_NAME_TRUNCATED ";");
		else
			print_frame(replay, side->words[i] & ~SIDE_WORD_ENTRY, 0);
	}
	print_text(replay, side->depth ? "\n" : "");
}

static bool locate(void *context, uint64_t address, struct code_location *location)
{
	const struct replay *replay = context;
	const struct region *region = tracee_region(&replay->tracee, address);
	const struct code_claims *claims = &replay->attachment.claims;
	/* Each mapping has a binary of its own here, so the runtime's file is known by its path. */
	bool is_runtime =
		region && region->binary &&
		!strcmp(binary_path(region->binary), binary_path(replay->attachment.binary));

	*location = (struct code_location){ NULL, address, code_claims_reserve(claims, address) };
	if (!region || location->is_owned)
		return location->is_owned;
	location->binary = is_runtime ? replay->attachment.binary : region->binary;
	if (location->binary)
		location->offset += region->offset - region->start;
	location->is_owned = code_claims_own(
		claims, location->binary ? binary_id(location->binary) : 0, location->offset);
	return true;
}

static enum unwind_outcome step(void *context, struct walker *walker,
				const struct stack_snapshot *stack)
{
	return runtime_step(&((struct replay *)context)->host, walker, stack);
}

static void walk_native_stack(struct replay *replay, const struct stack_snapshot *stack)
{
	const struct code_locator code = { .locate = locate, .context = replay, .step = step };
	uint64_t words[2 * MAX_USER_FRAMES];
	size_t starts[2 * MAX_USER_FRAMES], count, tagged = 0;
	enum unwind_outcome outcome =
		unwind_replay(replay->tracee.tables, &code, stack, words, MAX_USER_FRAMES, &count);

	reuse_watch_judge(&replay->attachment.reuse, &replay->host.memory, stack, words, count);
	for (size_t i = 0; i < count; i++) {
		if (!tagged_runtime(words[i]))
			continue;
		starts[tagged++] = i;
		i += !!(words[i] & TAGGED_HAS_SECOND);
	}
	if (!tagged && !replay->bursts)
		return;
	print_text(replay, outcome != UNWIND_ROOT ? FRAME_NAME_TRUNCATED ";" : "");
	for (size_t i = tagged; i--;) {
		const uint64_t *word = &words[starts[i]];

		print_frame(replay, *word & TAGGED_VALUE_MASK,
			    *word & TAGGED_HAS_SECOND ? word[1] : 0);
	}
	print_text(replay, "\n");
}

static void walk_thread(struct replay *replay, const struct thread *thread)
{
	const struct captured_region *region = capture_region(&replay->capture, thread->sp);
	struct stack_snapshot stack = { .registers = &thread->registers };

	if (region)
		stack = (struct stack_snapshot){ .registers = &thread->registers,
						 .address = region->start,
						 .bytes = region->bytes,
						 .size = region->size };
	/* The stack is as new as the rest of the copy, whatever the runtime freed before that. */
	stack.time = clock_monotonic();
	if (RUNTIME_BIT(replay->host.process.runtime) & SIDE_STACK_RUNTIMES)
		walk_side_stack(replay, thread, &stack);
	if (code_claims_any(&replay->attachment.claims))
		walk_native_stack(replay, &stack);
}

static void walk_if_new(struct replay *replay)
{
	static bool seen[1 << 22];
	static char bytes[32 << 10];
	struct tracee *tracee = &replay->tracee;
	struct stack_snapshot stack = { .registers = &tracee->registers, .bytes = bytes };
	bool *place;

	tracee_read_registers(tracee);
	place = &seen[hash_mix(tracee->registers.pc, tracee->sp) % ARRAY_SIZE(seen)];
	if (*place)
		return;
	*place = true;
	stack.time = replay->is_late ? 0 : clock_monotonic();
	stack.address = tracee->sp - RED_ZONE;
	stack.size = tracee_read(tracee, stack.address, bytes, sizeof(bytes));
	printf("%" PRIx64 " ", (uint64_t)tracee->registers.pc);
	walk_native_stack(replay, &stack);
}

static void step_in_bursts(struct replay *replay)
{
	for (long burst = 0; burst < replay->bursts; burst++) {
		int signal = stepping_begin(&replay->tracee);

		for (int i = 0; i < BURST_STEPS && !signal; i++) {
			walk_if_new(replay);
			stepping_step(&replay->tracee);
		}
		stepping_end(&replay->tracee, signal);
		usleep(3000);
	}
}

static void choose_thread(struct replay *replay, pid_t pid)
{
	AUTO_ARRAY pid_list tids = { 0 };

	task_list_threads(pid, &tids);
	if (tids.len < 2)
		errx(2, "the command has no second thread");
	tracee_init(&replay->tracee, replay->steps_main_thread ? pid : tids.items[1]);
	tracee_read_maps(&replay->tracee);
}

static void run_round(struct replay *replay)
{
	const struct runtime *runtime = runtime_by_id(replay->located.build.runtime);
	AUTO_FREE struct runtime_memory *shared = xcalloc(1, sizeof(*shared));
	AUTO_PTR(name_feed) struct name_feed *feed = name_feed_create(16 << 20);
	AUTO_PTR(name_store) struct name_store *names = name_store_create();
	struct runtime_attachment *attachment = &replay->attachment;

	replay->feed = feed;
	replay->names = names;
	*attachment = replay->located;
	attachment->memory = (struct process_memory){ capture_read, 1, &replay->capture };
	if (replay->bursts)
		attachment->memory = process_memory_live(replay->tracee.tid);
	attachment->process.serial = 1;
	if (runtime->attach(attachment) == ATTACH_DONE) {
		replay->host = (struct runtime_host){ &replay->config,
						      shared,
						      learn,
						      replay,
						      attachment->memory,
						      attachment->process,
						      &attachment->reuse };
		array_for_each(thread, &replay->threads)
			walk_thread(replay, thread);
		step_in_bursts(replay);
	} else if (replay->out) {
		errx(1, "cannot attach: %s", attachment->problem ?: "not yet");
	}
	if (runtime->detach)
		runtime->detach(attachment);
}

/* Zeros, ones, a flipped bit, or another word that was read, which makes circles of lists. */
static void run_damaged_round(struct replay *replay, unsigned short *seed)
{
	const size_t count = replay->capture.log.len;
	struct {
		uint8_t *at;
		uint64_t was;
	} damage[16];

	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		uint8_t *at = replay->capture.log.items[nrand48(seed) % count];
		uint64_t choices[4] = { 0, UINT64_MAX };

		memcpy(&damage[i].was, at, sizeof(uint64_t));
		damage[i].at = at;
		choices[2] = damage[i].was ^ 1ULL << nrand48(seed) % 64;
		memcpy(&choices[3], replay->capture.log.items[nrand48(seed) % count],
		       sizeof(uint64_t));
		memcpy(at, &choices[nrand48(seed) % ARRAY_SIZE(choices)], sizeof(uint64_t));
	}
	run_round(replay);
	for (size_t i = ARRAY_SIZE(damage); i--;)
		memcpy(damage[i].at, &damage[i].was, sizeof(uint64_t));
}

int main(UNUSED int argc, char **argv)
{
	static struct replay replay = { .config.max_depth = MAX_USER_FRAMES };
	unsigned short seed[3] = { 1, 2, 3 };
	long rounds = 0;
	pid_t pid;

	for (argv++; *argv && text_starts_with(*argv, "--"); argv++) {
		if (strcmp(*argv, "--lines") == 0)
			replay.config.lines = true;
		else if (strcmp(*argv, "--main-thread") == 0)
			replay.steps_main_thread = true;
		else if (strcmp(*argv, "--late") == 0)
			replay.is_late = true;
		else if (strcmp(*argv, "--damage") == 0 && argv[1])
			rounds = strtol(*++argv, NULL, 10);
		else if (strcmp(*argv, "--steps") == 0 && argv[1])
			replay.bursts = strtol(*++argv, NULL, 10);
	}
	if (!*argv)
		errx(2, "usage: runtime_replay [--lines] [--damage N | --steps N] COMMAND...");
	pid = start(argv);
	(replay.bursts ? choose_thread : capture_process)(&replay, pid);
	find_runtime(&replay);
	replay.out = stdout;
	replay.capture.is_logging = true;
	run_round(&replay);
	replay.out = NULL;
	replay.capture.is_logging = false;
	while (rounds-- > 0 && replay.capture.log.len)
		run_damaged_round(&replay, seed);
	return 0;
}
