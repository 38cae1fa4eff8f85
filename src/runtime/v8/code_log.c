/*
 * V8 opens the file as it starts, before any script runs, and keeps it open. A process may be
 * sampled before that, and then only its options can tell. They cannot tell later, because a script
 * that sets `process.title` writes over them.
 */
#include "runtime/v8/code_log.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "process/status.h"

enum {
	/* Node has about 20 open by then. A server may go on to open a million. */
	EARLY_DESCRIPTORS = 128,
	MAX_ARGUMENT_BYTES = 1 << 20,
};

/* Reading the links touches neither the files nor the process's memory, so it cannot hang. */
static bool holds_the_file(pid_t pid)
{
	struct task_status status;
	char map[32], dump[32], link[48], path[PATH_MAX];

	if (!task_status_read(pid, &status))
		return false;
	/* The pid matters, since a child inherits its parent's file. */
	snprintf(map, sizeof(map), "/tmp/perf-%d.map", status.inner_pid);
	snprintf(dump, sizeof(dump), "/jit-%d.dump", status.inner_pid);
	for (int fd = 0; fd < EARLY_DESCRIPTORS; fd++) {
		ssize_t length;

		snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, fd);
		length = readlink(link, path, sizeof(path) - 1);
		path[MAX(length, 0)] = '\0';
		if (text_ends_with(path, map) || text_ends_with(path, dump))
			return true;
	}
	return false;
}

static bool is_logging_option(const char *word)
{
	return !strcmp(word, "--perf-basic-prof") || !strcmp(word, "--perf-prof") ||
	       !strcmp(word, "--perf-basic-prof-only-functions");
}

/* Looks in its arguments and its environment, which holds NODE_OPTIONS. */
static bool has_the_option(const struct process_memory *memory)
{
	AUTO_FREE char *words = NULL;
	uint64_t start, end;
	size_t size;

	if (!task_find_arguments(memory->pid, &start, &end))
		return false;
	size = MIN(end - start, MAX_ARGUMENT_BYTES);
	words = xcalloc(1, size + 1);
	if (!process_memory_read(memory, start, words, size))
		return false;
	for (char *at = words; at < words + size; at++) {
		if (*at == '_') /* which Node takes for a dash */
			*at = '-';
		else if (*at == ' ' || *at == '=' || *at == '"')
			*at = '\0';
	}
	for (const char *word = words; word < words + size; word += strlen(word) + 1) {
		if (is_logging_option(word))
			return true;
	}
	return false;
}

bool v8_logs_its_code(const struct process_memory *memory)
{
	/* In this order, a script that changes its title in between has opened the file by then. */
	return has_the_option(memory) || holds_the_file(memory->pid);
}
