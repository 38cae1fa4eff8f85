#include "runtime/perf_map/jvm_advice.h"

#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define ATTACH "profile it with --jvm-attach"
#define DUMP_AT_EXIT "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define FRAME_POINTER "-XX:+PreserveFramePointer"

enum {
	FIRST_WITH_PERF_MAP = 16,
	/* The deepest is HOME/jre/bin/java. */
	MAX_FOLDERS_UP = 3,
	MAX_RELEASE_SIZE = 64 << 10,
};

/* From the `release` file in its Java home, which outlasts the process. 0 if there is none. */
static unsigned major_version(const struct process_handle *process)
{
	static const char key[] = "JAVA_VERSION=\"";
	AUTO_FREE char *folder = xstrdup(process->executable ?: "");
	char *slash;

	for (int i = 0; process->root && i < MAX_FOLDERS_UP && (slash = strrchr(folder, '/'));
	     i++) {
		AUTO_FREE char *path = xasprintf("%.*s/release", (int)(slash - folder), folder);
		AUTO_CLOSE int fd = root_open_file(process->root, path, 0);
		size_t size = 0;
		AUTO_FREE char *text = fd < 0 ? NULL : file_read_fd(fd, MAX_RELEASE_SIZE, &size);
		const char *found = text ? strstr(text, key) : NULL;

		/* Java 8 is "1.8.0", and so comes out as 1, which is old enough. */
		if (found)
			return strtoul(found + strlen(key), NULL, 10);
		*slash = '\0';
	}
	return 0;
}

/* Some builds have no `release` file. Up to Java 13, this tool lies beside `java`. */
static bool has_pack200(const struct process_handle *process)
{
	const char *program = process->executable ?: "";
	AUTO_FREE char *path =
		xasprintf("%.*spack200", (int)(text_basename(program) - program), program);
	AUTO_CLOSE int fd = process->root ? root_open_path(process->root, path, 0) : -1;

	return fd >= 0;
}

const char *jvm_advice(const struct process_handle *process, struct jvm_facts jvm)
{
	const unsigned major = major_version(process);

	if (process->walker)
		return "it ran before the JVM could be read, or is not the JVM's own";
	if (major ? major < FIRST_WITH_PERF_MAP : has_pack200(process))
		return jvm.has_perf_map
			       ? "its perf map does not cover that code"
			       : "this JVM is too old to write a perf map without an agent";
	if (jvm.has_perf_map)
		return process->may_be_attached
			       ? "its perf map does not cover that code"
			       : "its perf map does not cover that code; --jvm-attach renews it";
	if (!major && !process->may_be_attached)
		return ATTACH " (Java 17 or later)";
	if (!process->may_be_attached && !jvm.forbids_attach) {
		if (jvm.lacks_frame_pointers && !jvm.needs_no_frame_pointers)
			return ATTACH "; whole stacks need java " FRAME_POINTER;
		return ATTACH;
	}
	if (jvm.dumps_at_exit)
		return "it writes its perf map only when it exits";
	if (!major)
		return "have it write /tmp/perf-PID.map";
	return jvm.lacks_frame_pointers ? "start java with " FRAME_POINTER " " DUMP_AT_EXIT
					: "start java with " DUMP_AT_EXIT;
}
