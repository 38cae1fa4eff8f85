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

/* Adds what the options in `text` ask for to `log`. It cuts `text` into words. */
static enum v8_code_log add_options(enum v8_code_log log, char *text)
{
	for (char *at = text; (at = strchr(at, '_'));)
		*at = '-'; /* Node takes one for the other */
	for (const char *word; log != V8_LOGS_WASM && (word = strsep(&text, " =\""));) {
		if (!strcmp(word, "--perf-basic-prof-only-functions"))
			log = V8_LOGS_WASM; /* which overrides the others */
		else if (!strcmp(word, "--perf-basic-prof") || !strcmp(word, "--perf-prof"))
			log = V8_LOGS_ALL;
	}
	return log;
}

/* The usual options whose value may be a word of its own, which is then not the script's name. */
static bool takes_next_word(const char *option)
{
	static const char *const options[] = {
		"-r",
		"--require",
		"--import",
		"--loader",
		"--experimental-loader",
		"-C",
		"--conditions",
		"-e",
		"--eval",
		"-p",
		"--print",
		"--input-type",
		"--env-file",
		"--env-file-if-exists",
		"--title",
		"--inspect-port",
		"--disable-warning",
		"--unhandled-rejections",
		"--max-http-header-size",
		"--dns-result-order",
	};

	return text_is_among(option, options, ARRAY_SIZE(options));
}

/* Looks in the arguments that come before the script's name, and in NODE_OPTIONS. */
static enum v8_code_log log_of_options(const struct process_memory *memory)
{
	enum v8_code_log log = V8_LOGS_NOTHING;
	bool is_for_node = true;
	AUTO_FREE char *words = NULL;
	uint64_t start, end;
	size_t size;

	if (!task_find_arguments(memory->pid, &start, &end))
		return log;
	size = MIN(end - start, MAX_ARGUMENT_BYTES);
	words = xcalloc(1, size + 1);
	if (!process_memory_read(memory, start, words, size))
		return log;
	for (char *word = words + strlen(words) + 1, *next; word < words + size; word = next) {
		next = word + strlen(word) + 1;
		is_for_node &= *word == '-';
		if (is_for_node && takes_next_word(word) && next < words + size)
			next += strlen(next) + 1;
		else if (is_for_node || text_starts_with(word, "NODE_OPTIONS="))
			log = add_options(log, word);
	}
	return log;
}

enum v8_code_log v8_find_code_log(const struct process_memory *memory)
{
	/* In this order, a script that changes its title in between has opened the file by then. */
	const enum v8_code_log log = log_of_options(memory);

	return log == V8_LOGS_NOTHING && holds_the_file(memory->pid) ? V8_LOGS_ALL : log;
}
