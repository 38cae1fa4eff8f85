/* Which runtime made a process's JIT code, and what its user must do to have that code named. */
#pragma once

#include "symbols/symbol.h"

/* By the program's name: FRAME_JAVA, FRAME_JAVASCRIPT or FRAME_PLAIN. */
enum frame_kind runtime_of(const struct process_handle *process);

/*
 * The fix for a process whose JIT code has no names, as a clause to follow a colon: "start node
 * with --perf-basic-prof ...". NULL for a runtime that we do not know.
 */
const char *runtime_advice(const struct process_handle *process);

/* The options of a run that turn the walkers of Java and Node off. */
struct walker_switches {
	unsigned no_runtimes; /* a RUNTIME_BIT for each in --no-runtime */
	bool unwinds_by_fp;
};

/*
 * The whole fix for a run's summary, which begins with any option of that run that is in the way.
 * The caller frees it.
 */
char *runtime_advice_for_run(const struct process_handle *process, struct walker_switches run);

/* As runtime_advice(), for nameless code in this file, where debug symbols are not the answer. */
const char *runtime_file_advice(const char *name);

/*
 * For a look at a live process, without samples: what it lacks for named and whole stacks, in
 * the same form. NULL if it lacks nothing, or runs no runtime that we know.
 */
const char *runtime_check(const struct process_handle *process);

/* Whether it is a live JVM that was started without -XX:+PreserveFramePointer. */
bool runtime_lacks_frame_pointers(const struct process_handle *process);

/* Whether the text is in the live process's list of mappings, or among its options. */
bool runtime_maps(pid_t pid, const char *text);
bool runtime_has_option(pid_t pid, const char *text);
