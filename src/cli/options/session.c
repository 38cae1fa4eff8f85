#include "cli/options/session.h"

#include <string.h>

#include "base/units.h"
#include "cli/command.h"
#include "control.h"
#include "runtime/table.h"
#include "sample.h"

#define UNWIND_METHODS "auto|fp|copy"
#define CALL_GRAPHS "fp|dwarf"

enum {
	MIN_MAP_ENTRIES = 8,
	MAX_MAP_ENTRIES = 1 << 24,
	MIN_TABLE_BYTES = 64 << 10,
	MAX_BUFFER_BYTES = 1 << 30
};

static int parse_frequency(void *field, const char *text, struct error *err)
{
	struct sampling_settings *settings = field;

	settings->frequency_given = true;
	return option_count(&settings->frequency, text, err);
}

static int parse_unwind(void *field, const char *text, struct error *err)
{
	int index = option_choose(text, UNWIND_METHODS, err);

	if (index >= 0)
		*(enum unwind_method *)field = index;
	return MIN(index, 0);
}

static int parse_runtimes(void *field, const char *text, struct error *err)
{
	return runtime_parse_names(text, field, err);
}

static int parse_no_python(void *field, const char *text, struct error *err)
{
	(void)text;
	return runtime_parse_names("python", field, err);
}

/* perf's `dwarf` may carry a stack size, which has no use here. */
static int parse_call_graph(void *field, const char *text, struct error *err)
{
	AUTO_FREE char *method = xstrndup(text, strcspn(text, ","));
	int index = option_choose(method, CALL_GRAPHS, err);

	*(enum unwind_method *)field = index == 0 ? UNWIND_METHOD_FP : UNWIND_METHOD_AUTO;
	return MIN(index, 0);
}

static int parse_stacks_wanted(UNUSED void *field, UNUSED const char *text,
			       UNUSED struct error *err)
{
	return 0;
}

static int parse_within(void *field, const char *text, uint64_t low, uint64_t high,
			struct error *err)
{
	if (!units_parse_u64(text, field) || *(uint64_t *)field < low || *(uint64_t *)field > high)
		return error_set(err, "'%s' is not a number from %s to %s", text,
				 units_count(low).text, units_count(high).text);
	return 0;
}

static int parse_depth(void *field, const char *text, struct error *err)
{
	return parse_within(field, text, 1, MAX_USER_FRAMES, err);
}

static int parse_entries(void *field, const char *text, struct error *err)
{
	return parse_within(field, text, MIN_MAP_ENTRIES, MAX_MAP_ENTRIES, err);
}

static int parse_buffer(void *field, const char *text, struct error *err)
{
	if (option_size(field, text, err) < 0 || *(uint64_t *)field < MIN_TABLE_BYTES ||
	    *(uint64_t *)field > MAX_BUFFER_BYTES)
		return error_set(err, "'%s' is not a size from 64K to 1G", text);
	return 0;
}

static int set_mode(enum sampling_mode *field, enum sampling_mode mode, struct error *err)
{
	if (*field != SAMPLING_EVENT && *field != mode)
		return error_set(err,
				 "choose one of --off-cpu, --runq, --wall, --syscalls, --locks, "
				 "--heap and --alloc");
	*field = mode;
	return 0;
}

static int parse_off_cpu(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_OFF_CPU, err);
}

static int parse_runq(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_RUNQ, err);
}

static int parse_wall(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_WALL, err);
}

static int parse_syscalls(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_SYSCALLS, err);
}

static int parse_locks(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_LOCKS, err);
}

static int parse_heap(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_HEAP, err);
}

static int parse_alloc(void *field, UNUSED const char *text, struct error *err)
{
	return set_mode(field, SAMPLING_ALLOC, err);
}

static int parse_min_block(void *field, const char *text, struct error *err)
{
	if (!units_parse_duration(text, true, field))
		return error_set(err, "'%s' is not a time with a unit, such as 100us or 5ms", text);
	return 0;
}

static int parse_states(void *field, const char *text, struct error *err)
{
	static const unsigned masks[] = { BLOCK_SLEEP, BLOCK_IO, BLOCK_UNINTERRUPTIBLE, BLOCK_SLEEP,
					  BLOCK_IO | BLOCK_UNINTERRUPTIBLE };
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy, *word;

	while ((word = strsep(&rest, ","))) {
		int index = option_choose(word, "sleep|io|uninterruptible|S|D", err);

		if (index < 0)
			return -1;
		*(unsigned *)field |= masks[index];
	}
	return 0;
}

static int parse_groups(void *field, const char *text, struct error *err)
{
	return group_list_parse(text, field, err);
}

#define AT(field) offsetof(struct session_flags, field)
#define SAMPLING(field) AT(session.sampling.field)

static const struct option sampling_options[] = {
	{ "frequency", 'F', "HZ", parse_frequency, AT(session.sampling),
	  "Samples per second on each CPU (default 99; 19 in agent)" },
	{ "period", 'c', "PERIOD", option_count, SAMPLING(period),
	  "Take one sample every PERIOD events; with --heap or --alloc, bytes" },
	{ "event", 'e', "EVENT", option_string, SAMPLING(event),
	  "What to sample; see bpfflame list (default cycles; cpu-clock in agent or with no PMU)" },
	{ "weight", 0, "FIELD", option_string, SAMPLING(weight),
	  "Weigh samples by period, a tracepoint's field or a probe's argN" },
	{ "unwind", 0, UNWIND_METHODS, parse_unwind, SAMPLING(unwind),
	  "Unwind tables in the kernel (default), frame pointers only, or in user space only" },
	{ "call-graph", 0, CALL_GRAPHS, parse_call_graph, SAMPLING(unwind),
	  "As in perf: the same as --unwind fp or --unwind auto" },
	{ NULL, 'g', NULL, parse_stacks_wanted, 0,
	  "As in perf: take stacks, which is always done" },
	{ "max-depth", 0, "N", parse_depth, SAMPLING(max_depth),
	  "User frames per stack (default 1024)" },
	{ "user-only", 0, NULL, option_flag, SAMPLING(user_only), "Leave out kernel frames" },
	{ "kernel-only", 0, NULL, option_flag, SAMPLING(kernel_only), "Leave out user frames" },
	{ "idle", 0, NULL, option_flag, SAMPLING(idle), "Keep the idle task's samples" },
	{ "map-entries", 0, "N", parse_entries, SAMPLING(map_entries),
	  "Room for distinct stacks in the kernel (default: from the CPU count and rate)" },
	{ "ring-size", 0, "SIZE", parse_buffer, SAMPLING(ring_bytes),
	  "Room for stacks on their way to be unwound in user space (default: from the CPU count and rate)" },
	{ "table-size", 0, "SIZE", parse_buffer, SAMPLING(table_bytes),
	  "Room for unwind tables (default 4M to 64M, from the target and CPU count)" },
};

static const struct option waiting_options[] = {
	{ "off-cpu", 0, NULL, parse_off_cpu, SAMPLING(mode),
	  "Count time blocked, in microseconds" },
	{ "wakers", 0, NULL, option_flag, SAMPLING(wakers),
	  "With --off-cpu, follow each wait by the stack that ended it" },
	{ "locks", 0, NULL, parse_locks, SAMPLING(mode),
	  "Count time waiting for user-space locks, with the stacks that held them" },
	{ "runq", 0, NULL, parse_runq, SAMPLING(mode),
	  "Count time runnable but waiting for a CPU" },
	{ "wall", 0, NULL, parse_wall, SAMPLING(mode),
	  "Count all of each thread's time: running, blocked and runnable" },
	{ "syscalls", 0, NULL, parse_syscalls, SAMPLING(mode),
	  "Count system calls, by name and stack" },
	{ "min-block", 0, "TIME", parse_min_block, SAMPLING(min_block_ns),
	  "With --off-cpu or --runq, leave out shorter waits; needs a unit, as in 100us" },
	{ "state", 0, "LIST", parse_states, SAMPLING(block_states),
	  "With --off-cpu, only these waits: sleep, io, uninterruptible; repeatable" },
};

static const struct option memory_options[] = {
	{ "heap", 0, NULL, parse_heap, SAMPLING(mode),
	  "Count bytes allocated during the run and not freed by its end; needs a target" },
	{ "alloc", 0, NULL, parse_alloc, SAMPLING(mode),
	  "Count all bytes allocated; needs a target" },
	{ "max-blocks", 0, "N", parse_entries, SAMPLING(max_blocks),
	  "With --heap, room for sampled blocks that are live at once (default: from -c)" },
};

static const struct option naming_options[] = {
	{ "lines", 0, NULL, option_flag, AT(session.symbols.lines),
	  "Add the file and line to each frame" },
	{ "offsets", 0, NULL, option_flag, AT(session.symbols.offsets),
	  "Tell a file's nameless functions apart, as [libz.so.1+0x4a10]" },
	{ "no-inline", 0, NULL, option_flag, AT(session.symbols.no_inline),
	  "Leave out inlined functions" },
	{ "no-demangle", 0, NULL, option_flag, AT(session.symbols.no_demangle),
	  "Keep C++ and Rust names as the linker has them" },
	{ "no-runtime", 0, "NAME[,NAME]", parse_runtimes, SAMPLING(no_runtimes),
	  "Show only native frames for these language runtimes: java, python, node, perl, php, ruby, or all" },
	{ "no-python", 0, NULL, parse_no_python, SAMPLING(no_runtimes),
	  "The same as --no-runtime python" },
	{ "debug-dir", 0, "DIR", option_strings, AT(debug_dirs),
	  "Look here too for debug files; repeatable" },
	{ "jvm-attach", 0, NULL, option_flag, AT(session.symbols.may_attach),
	  "Ask a JVM that bpfflame cannot read for the names of its code; needs a target" },
	{ "debuginfod", 0, NULL, option_flag, AT(session.symbols.debuginfod),
	  "Fetch debug files from the servers in DEBUGINFOD_URLS" },
};

static const struct option group_by_options[] = {
	{ "group-by", 0, "LIST", parse_groups, AT(session.groups),
	  "The root frames, from container, cgroup, comm, pid, thread and cpu; or none (default comm)" },
};

const struct option_group sampling_option_group = OPTION_GROUP("Sampling", sampling_options);
const struct option_group waiting_option_group = OPTION_GROUP("Beyond CPU time", waiting_options);
const struct option_group memory_option_group = OPTION_GROUP("Memory", memory_options);
const struct option_group naming_option_group = OPTION_GROUP("Names", naming_options);
const struct option_group group_by_option_group = OPTION_GROUP("Output", group_by_options);

void session_flags_init(struct session_flags *flags)
{
	*flags = (struct session_flags){ .session.groups = GROUP_LIST_DEFAULT };
}

void session_flags_deinit(struct session_flags *flags)
{
	array_deinit(&flags->debug_dirs);
}

static const char *find_memory_contradiction(const struct sampling_settings *sampling)
{
	if (sampling->event || sampling->weight || sampling->idle || sampling->frequency_given)
		return "--heap and --alloc sample by bytes, as -c sets, so -e, -F, --weight and --idle do not go with them";
	if (sampling->kernel_only)
		return "--heap and --alloc take only user frames; leave out --kernel-only";
	if (sampling->unwind == UNWIND_METHOD_FP)
		return "at an allocator's return, frame pointers skip its caller; leave out --unwind fp";
	if (sampling->min_block_ns || sampling->block_states)
		return "--min-block and --state do not go with --heap or --alloc";
	return NULL;
}

/* NULL if the flags agree. */
static const char *find_contradiction(const struct sampling_settings *sampling)
{
	enum sampling_mode mode = sampling->mode;

	if (sampling->frequency_given && sampling->period)
		return "give -F or -c, not both";
	if (sampling->user_only && sampling->kernel_only)
		return "--user-only and --kernel-only together leave nothing";
	if (sampling->wakers && mode != SAMPLING_OFF_CPU)
		return "--wakers needs --off-cpu";
	if (sampling->max_blocks && mode != SAMPLING_HEAP)
		return "--max-blocks needs --heap";
	if (sampling_counts_memory(mode))
		return find_memory_contradiction(sampling);
	if (mode == SAMPLING_LOCKS && (sampling->event || sampling->weight || sampling->idle ||
				       sampling->period || sampling->frequency_given))
		return "--locks counts every wait, so -e, -F, -c, --weight and --idle do not go with it";
	if (mode == SAMPLING_LOCKS && sampling->kernel_only)
		return "--locks tells locks from idle waits by user frames; leave out --kernel-only";
	if (mode != SAMPLING_EVENT && (sampling->event || sampling->weight || sampling->idle))
		return "-e, --weight and --idle do not go with --off-cpu, --runq, --wall or --syscalls";
	if (mode != SAMPLING_EVENT &&
	    (sampling->period || (sampling->frequency_given && mode != SAMPLING_WALL)))
		return "--off-cpu, --runq and --syscalls count every event, and --wall takes only -F";
	if (sampling->min_block_ns && mode != SAMPLING_OFF_CPU && mode != SAMPLING_RUNQ)
		return "--min-block needs --off-cpu or --runq";
	if (sampling->block_states && mode != SAMPLING_OFF_CPU)
		return "--state needs --off-cpu";
	return NULL;
}

int debug_dirs_check(const string_list *folders, struct error *err)
{
	array_for_each(folder, folders) {
		if (access(*folder, X_OK) < 0)
			return error_errno(err, errno, "--debug-dir %s", *folder);
	}
	return 0;
}

int session_flags_finish(struct session_flags *flags, const struct target_options *target,
			 bool has_command, struct error *err)
{
	const char *contradiction = find_contradiction(&flags->session.sampling);

	if (contradiction)
		return usage_error(err, "%s", contradiction);
	if (flags->session.symbols.may_attach && target_options_cover_everyone(target, has_command))
		return usage_error(err, "--jvm-attach needs a target, such as -p or --cgroup");
	if (sampling_counts_memory(flags->session.sampling.mode) &&
	    target_options_cover_everyone(target, has_command))
		return usage_error(err, "--heap and --alloc slow each process that they probe, so "
					"they need a target, such as -p, --cgroup or a command");
	if (debug_dirs_check(&flags->debug_dirs, err) < 0)
		return EXIT_FAILED;
	flags->session.target = &target->target;
	flags->session.symbols.debug_dirs = flags->debug_dirs.items;
	flags->session.symbols.debug_dir_count = flags->debug_dirs.len;
	return EXIT_DONE;
}
