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

struct log_options {
	bool basic, only_functions, jitdump;
};

/* Applies the options in `text`, of which the last wins. It cuts `text` into words. */
static void add_options(struct log_options *options, char *text)
{
	for (char *at = text; (at = strchr(at, '_'));)
		*at = '-'; /* Node takes one for the other */
	for (const char *word; (word = strsep(&text, " =\""));) {
		const bool is_on = !text_starts_with(word, "--no-");
		const char *name = is_on ? word + strspn(word, "-") : word + strlen("--no-");

		if (!strcmp(name, "perf-basic-prof"))
			options->basic = is_on;
		else if (!strcmp(name, "perf-basic-prof-only-functions"))
			options->only_functions = is_on;
		else if (!strcmp(name, "perf-prof"))
			options->jitdump = is_on;
	}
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

/* Looks in NODE_OPTIONS, and then in the arguments that come before the script's name. */
static enum v8_code_log log_of_options(const struct process_memory *memory)
{
	struct log_options options = { 0 };
	AUTO_FREE char *words = NULL;
	char *variable;
	uint64_t start, end;
	size_t size;

	if (!task_find_arguments(memory->pid, &start, &end))
		return V8_LOGS_NOTHING;
	size = MIN(end - start, MAX_ARGUMENT_BYTES);
	words = xcalloc(1, size + 1);
	if (!process_memory_read(memory, start, words, size))
		return V8_LOGS_NOTHING;
	variable = memmem(words, size, "\0NODE_OPTIONS=", sizeof("NODE_OPTIONS="));
	if (variable)
		add_options(&options, variable + 1);
	for (char *word = words + strlen(words) + 1, *next; word < words + size && *word == '-';
	     word = next) {
		next = word + strlen(word) + 1;
		if (takes_next_word(word) && next < words + size)
			next += strlen(next) + 1;
		else
			add_options(&options, word);
	}
	if (options.only_functions)
		return V8_LOGS_WASM;
	return options.basic || options.jitdump ? V8_LOGS_ALL : V8_LOGS_NOTHING;
}

enum v8_code_log v8_find_code_log(const struct process_memory *memory)
{
	/* In this order, a script that changes its title in between has opened the file by then. */
	const enum v8_code_log log = log_of_options(memory);

	return log == V8_LOGS_NOTHING && holds_the_file(memory->pid) ? V8_LOGS_ALL : log;
}
