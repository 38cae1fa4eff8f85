#include "runtime/perf_map/advice.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime.h"
#include "runtime/perf_map/jvm_advice.h"
#include "runtime/perf_map/perf_map.h"
#include "runtime/table.h"

enum {
	MAX_PROC_FILE = 16 << 20
};

#define NODE_FLAGS "start node with --perf-basic-prof (NODE_OPTIONS takes it too)"
#define JVM_FRAME_POINTER "start java with -XX:+PreserveFramePointer"

#define LUAJIT_ADVICE "Lua functions are not named; LuaJIT's own profiler, luajit -jp, names them"

/* Runtimes that have no row. Each is known by a file that the process runs or maps. */
static const struct other_runtime {
	const char *program;
	const char *library;
	const char *advice;
} other_runtimes[] = {
	/* .NET 8 lists its precompiled methods in the jitdump file. .NET 10 lists them nowhere. */
	{ "dotnet", "/libcoreclr.so",
	  "start it with DOTNET_PerfMapEnabled=1, and after .NET 8 also with DOTNET_ReadyToRun=0" },
	{ "beam.smp", "/beam.smp", "start erl with +JPperf true (ERL_FLAGS takes it too)" },
	{ "luajit", "/libluajit-", LUAJIT_ADVICE },
};

enum frame_kind runtime_of(const struct process_handle *process)
{
	const char *program = text_basename(process->executable ?: "");
	size_t length = strcspn(program, " "); /* before " (deleted)" */
	static const struct {
		const char *program;
		enum frame_kind language;
	} known[] = {
		{ "java", FRAME_JAVA },
		{ "jsvc", FRAME_JAVA },
		{ "node", FRAME_JAVASCRIPT },
		{ "nodejs", FRAME_JAVASCRIPT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strlen(known[i].program) == length &&
		    !memcmp(program, known[i].program, length))
			return known[i].language;
	return FRAME_PLAIN;
}

static bool proc_file_holds(pid_t pid, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	AUTO_FREE char *content = fd < 0 ? NULL : file_read_fd(fd, MAX_PROC_FILE, &size);

	return content && memmem(content, size, text, strlen(text));
}

bool runtime_maps(pid_t pid, const char *text)
{
	return proc_file_holds(pid, "maps", text);
}

/* Runtimes also take options from variables such as JAVA_TOOL_OPTIONS. */
bool runtime_has_option(pid_t pid, const char *text)
{
	return proc_file_holds(pid, "cmdline", text) || proc_file_holds(pid, "environ", text);
}

bool runtime_lacks_frame_pointers(const struct process_handle *process)
{
	return !runtime_has_option(process->pid, "+PreserveFramePointer") &&
	       runtime_maps(process->pid, "/libjvm.so");
}

/* The program's name need not tell, and its mappings go when it exits. */
static enum frame_kind running_language(const struct process_handle *process)
{
	enum frame_kind language = runtime_of(process);

	if (process->walker)
		return process->walker == RUNTIME_hotspot ? FRAME_JAVA : FRAME_JAVASCRIPT;
	if (language == FRAME_PLAIN && runtime_maps(process->pid, "/libjvm.so"))
		return FRAME_JAVA;
	return language;
}

static bool has_perf_map(const struct process_handle *process)
{
	const char *refusal;
	AUTO(guarded_file_close) struct guarded_file file = perf_map_open(process, &refusal);

	return file.fd >= 0;
}

static const char *node_advice(const struct process_handle *process)
{
	if (has_perf_map(process))
		return "its perf map does not cover that code";
	if (process->walker)
		return "it ran while Node's memory could not be read, or is not Node's own";
	if (runtime_has_option(process->pid, "--perf-basic-prof"))
		return "its perf map is missing from its /tmp";
	return process->jitdump ? "--perf-prof writes names late, 2 MB at a time; " NODE_FLAGS
				: NODE_FLAGS;
}

static const char *other_advice(const struct process_handle *process)
{
	const char *program = text_basename(process->executable ?: "");

	for (size_t i = 0; i < ARRAY_SIZE(other_runtimes); i++) {
		const struct other_runtime *runtime = &other_runtimes[i];

		if (text_starts_with(program, runtime->program) ||
		    runtime_maps(process->pid, runtime->library))
			return runtime->advice;
	}
	return NULL;
}

const char *runtime_file_advice(const char *name)
{
	return text_starts_with(name, "luajit") || text_starts_with(name, "libluajit-")
		       ? LUAJIT_ADVICE
		       : NULL;
}

static struct jvm_facts facts_of_jvm(const struct process_handle *process)
{
	return (struct jvm_facts){
		.has_perf_map = has_perf_map(process),
		.lacks_frame_pointers = runtime_lacks_frame_pointers(process),
		.forbids_attach = runtime_has_option(process->pid, "+DisableAttachMechanism"),
		.dumps_at_exit = runtime_has_option(process->pid, "+DumpPerfMapAtExit"),
	};
}

const char *runtime_advice(const struct process_handle *process)
{
	switch (running_language(process)) {
	case FRAME_JAVA:
		return jvm_advice(process, facts_of_jvm(process));
	case FRAME_JAVASCRIPT:
		return node_advice(process);
	default:
		return other_advice(process);
	}
}

char *runtime_advice_for_run(const struct process_handle *process, struct walker_switches run)
{
	const enum frame_kind language = running_language(process);
	const bool is_java = language == FRAME_JAVA;
	const enum runtime_id id = is_java ? RUNTIME_hotspot : RUNTIME_v8;
	const bool is_excluded = run.no_runtimes & RUNTIME_BIT(id);
	AUTO_FREE char *exclusion = xasprintf("--no-runtime %s", runtime_by_id(id)->option);
	const char *otherwise;

	if (language == FRAME_PLAIN || !(is_excluded || run.unwinds_by_fp))
		return xstrdup(runtime_advice(process) ?: "have it write /tmp/perf-PID.map");
	if (is_java) {
		struct jvm_facts jvm = facts_of_jvm(process);

		jvm.needs_no_frame_pointers = !run.unwinds_by_fp;
		otherwise = jvm_advice(process, jvm);
	} else {
		otherwise = node_advice(process);
	}
	return xasprintf(
		"drop %s%s%s, and bpfflame names it if it knows the version; otherwise, %s",
		is_excluded ? exclusion : "", is_excluded && run.unwinds_by_fp ? " and " : "",
		run.unwinds_by_fp ? "--unwind fp" : "", otherwise);
}

const char *runtime_check(const struct process_handle *process)
{
	AUTO_FREE char *dump = xasprintf("/jit-%d.dump", process->inner_pid);

	if (!has_perf_map(process) && !runtime_maps(process->pid, dump))
		return runtime_advice(process);
	if (runtime_lacks_frame_pointers(process))
		return JVM_FRAME_POINTER;
	return NULL;
}
