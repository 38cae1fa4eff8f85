#include "symbols/runtime.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/perf_map.h"

enum {
	MAX_PROC_FILE = 16 << 20
};

#define NODE_FLAGS "start node with --perf-basic-prof (NODE_OPTIONS takes it too)"
#define JVM_ATTACH "profile it with --jvm-attach (Java 17 or later)"
#define JVM_DUMP_AT_EXIT \
	"start java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define JVM_FRAME_POINTER "start java with -XX:+PreserveFramePointer"

enum symbol_language runtime_of(const struct process_handle *process)
{
	const char *program = text_basename(process->executable ?: "");
	size_t length = strcspn(program, " "); /* before " (deleted)" */
	static const struct {
		const char *program;
		enum symbol_language language;
	} known[] = {
		{ "java", SYMBOL_JAVA },
		{ "jsvc", SYMBOL_JAVA },
		{ "node", SYMBOL_JAVASCRIPT },
		{ "nodejs", SYMBOL_JAVASCRIPT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strlen(known[i].program) == length &&
		    !memcmp(program, known[i].program, length))
			return known[i].language;
	return SYMBOL_OTHER;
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

static enum symbol_language live_runtime(const struct process_handle *process)
{
	enum symbol_language language = runtime_of(process);

	if (language == SYMBOL_OTHER && runtime_maps(process->pid, "/libjvm.so"))
		return SYMBOL_JAVA;
	return language;
}

const char *runtime_advice(const struct process_handle *process)
{
	switch (live_runtime(process)) {
	case SYMBOL_JAVA:
		if (process->refuses_attach)
			return JVM_DUMP_AT_EXIT;
		/* Once it has gone, its options are not known. */
		return runtime_has_option(process->pid, "+PreserveFramePointer") ? JVM_ATTACH
										 : JVM_ATTACH
			       "; whole stacks need java -XX:+PreserveFramePointer";
	case SYMBOL_JAVASCRIPT:
		return process->jitdump
			       ? "--perf-prof writes names late, 2 MB at a time; " NODE_FLAGS
			       : NODE_FLAGS;
	default:
		return NULL;
	}
}

static bool has_perf_map(const struct process_handle *process)
{
	const char *refusal;
	AUTO_CLOSE int fd = perf_map_open(process, &refusal);

	return fd >= 0;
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
