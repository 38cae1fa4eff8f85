#include "runtime/expected.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "elf/layout.h"
#include "runtime/table.h"

enum {
	LARGEST_SYMBOL_NAMES = 1 << 20
};

/* An interpreter's program is usually named after it, as in python3.11 or php-fpm. */
static unsigned runtimes_named_in(const char *text)
{
	unsigned runtimes = 0;

	for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++)
		runtimes |= strstr(text, runtime_by_id(id)->option) ? RUNTIME_BIT(id) : 0;
	return runtimes;
}

static unsigned runtimes_of_task(pid_t tid)
{
	char link[32], program[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	return readlink(link, program, sizeof(program) - 1) > 0
		       ? runtimes_named_in(text_basename(program))
		       : 0;
}

/* The file that execvp() will find, or NULL. */
static struct binary *open_program(const char *name)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	struct binary *binary = NULL;

	if (strchr(name, '/'))
		return binary_from_path(name);
	for (char *rest = folders, *folder; !binary && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		binary = binary_from_path(path);
	}
	return binary;
}

/* False only for a dynamically linked program that imports none of the calls for it. */
static bool may_start_programs(const char *name)
{
	static const char *const calls[] = { "exec", "spawn", "system", "popen" };
	AUTO_PTR(binary) struct binary *binary = open_program(name);
	AUTO_PTR(elf_layout) struct elf_layout *layout = binary ? elf_layout_create(binary) : NULL;
	const struct elf_section *section = layout ? elf_find_section(layout, ".dynstr") : NULL;
	AUTO_FREE char *symbols = NULL;
	size_t size;

	/* Go makes its own system calls. */
	if (!section || section->size > LARGEST_SYMBOL_NAMES ||
	    !elf_find_segment(layout, PT_INTERP) || elf_find_section(layout, ".gopclntab") ||
	    !(symbols = elf_read_section(layout, section, &size)))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (memmem(symbols, size, calls[i], strlen(calls[i])))
			return true;
	}
	return false;
}

/*
 * A launcher, such as make or a shell script, may run a short script in any language. So may an
 * interpreter, but that is rare, and worth its cost only where a moment without frames is dear.
 */
static unsigned runtimes_of_command(const struct target *target, bool every_moment_counts)
{
	bool is_launcher =
		(every_moment_counts || !runtimes_named_in(text_basename(target->program))) &&
		may_start_programs(target->program);

	return runtimes_named_in(target->description ?: "") |
	       (is_launcher ? SIDE_STACK_RUNTIMES : 0);
}

unsigned runtimes_expected(const struct target *target, bool every_moment_counts)
{
	/* A new process may be a short script. An in-stack runtime's samples can be replayed. */
	unsigned runtimes = target->follow_children ? SIDE_STACK_RUNTIMES : 0;

	if (!target->pids.len && !target->tids.len)
		return SIDE_STACK_RUNTIMES;
	if (target->from_exec)
		return runtimes_of_command(target, every_moment_counts);
	array_for_each(pid, &target->pids)
		runtimes |= runtimes_of_task(*pid);
	array_for_each(tid, &target->tids)
		runtimes |= runtimes_of_task(*tid);
	return runtimes;
}
