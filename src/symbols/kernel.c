#include "symbols/kernel.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/text.h"
#include "symbols/lines.h"

enum {
	/* Code that has gone is remembered for the samples that have yet to be named. */
	MAX_DEPARTED = 2048,
	MAX_MODULES_TEXT = 1 << 20,
};

/* Code that is in the kernel for part of the run. */
struct visit {
	uint64_t address;
	uint64_t size;
	uint64_t arrived;
	uint64_t departed; /* UINT64_MAX while it is there */
	char *name;	   /* NULL for a module that has gone, and its symbols with it */
};

struct kernel_module {
	uint64_t address;
	uint64_t size;
	char name[64];
};

typedef ARRAY(struct kernel_module) module_list;

struct kernel_names {
	const char *proc;
	const struct log *log;
	bool started;
	uint64_t text_start;

	struct kernel_lookup lookup;
	char answer[640];
	/*
	 * The last answer that was in the kernel proper. It is asked for twice, and cannot change.
	 */
	uint64_t answered;
	struct kallsyms_match answer_match;
	struct kallsyms *snapshot; /* read only where `lookup` does not serve */
	bool snapshot_read;
	struct kallsyms *aliases; /* for where it gives a poor name */
	bool lookup_works;

	module_list modules;
	bool modules_checked; /* in this batch */
	ARRAY(struct visit) visits;
};

struct kernel_names *kernel_names_create(const char *proc, const struct log *log)
{
	struct kernel_names *kernel = xcalloc(1, sizeof(*kernel));

	kernel->proc = proc;
	kernel->log = log;
	return kernel;
}

void kernel_names_destroy(struct kernel_names *kernel)
{
	if (!kernel)
		return;
	array_for_each(visit, &kernel->visits)
		free(visit->name);
	array_deinit(&kernel->visits);
	array_deinit(&kernel->modules);
	kallsyms_destroy(kernel->snapshot);
	kallsyms_destroy(kernel->aliases);
	free(kernel);
}

void kernel_names_set_lookup(struct kernel_names *kernel, struct kernel_lookup lookup)
{
	kernel->lookup = lookup;
}

static int open_proc(const struct kernel_names *kernel, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", kernel->proc, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static const struct kallsyms *snapshot(struct kernel_names *kernel)
{
	if (!kernel->snapshot_read) {
		CPU_WORK_SCOPE(WORK_READING);
		AUTO_CLOSE int fd = open_proc(kernel, "kallsyms");

		kallsyms_destroy(kernel->snapshot);
		kernel->snapshot = fd < 0 ? NULL : kallsyms_read(fd);
		kernel->snapshot_read = true;
	}
	return kernel->snapshot;
}

static bool find_better_alias(struct kernel_names *kernel, uint64_t address,
			      struct kallsyms_match *match)
{
	CPU_WORK_SCOPE(WORK_READING);

	if (!kernel->aliases) {
		int fd = open_proc(kernel, "kallsyms");

		if (fd < 0)
			return false;
		kernel->aliases = kallsyms_begin_aliases(fd);
	}
	return kallsyms_read_aliases(kernel->aliases, address) &&
	       kallsyms_find(kernel->aliases, address, match);
}

/* Whether we may know the kernel's addresses. If not, no other source of names is used either. */
static bool is_visible(struct kernel_names *kernel)
{
	if (!kernel->started) {
		AUTO_CLOSE int fd = open_proc(kernel, "kallsyms");
		const bool lacks_descriptors = fd < 0 && errno == EMFILE;

		kernel->started = true;
		kernel->text_start = fd < 0 ? 0 : kallsyms_read_text_start(fd);
		if (kernel->text_start || snapshot(kernel))
			return true;
		if (lacks_descriptors)
			log_warning(kernel->log, "out of file descriptors, so kernel frames read "
						 "[kernel]; raise `ulimit -n`");
		else
			log_warning(
				kernel->log,
				"%s/kallsyms shows no addresses, so kernel frames read [kernel]; set sysctl kernel.kptr_restrict=1 and run with CAP_SYSLOG",
				kernel->proc);
	}
	return kernel->text_start || kernel->snapshot;
}

uint64_t kernel_names_text_start(struct kernel_names *kernel)
{
	return is_visible(kernel) ? kernel->text_start : 0;
}

void kernel_names_note(struct kernel_names *kernel, const struct kernel_symbol_event *event)
{
	AUTO_FREE char *name = xstrndup(event->name, sizeof(event->name));
	struct visit added = { event->address, event->size, event->time, UINT64_MAX, NULL };

	/* Each CPU has its own buffer of events, so either of a pair may come first. */
	for (size_t i = kernel->visits.len; i-- > 0;) {
		struct visit *visit = &kernel->visits.items[i];

		if (visit->address != event->address || !visit->name ||
		    strcmp(visit->name, name) != 0 || event->time < visit->arrived ||
		    event->time > visit->departed)
			continue;
		if (event->removed)
			visit->departed = event->time;
		else if (!visit->arrived)
			visit->arrived = event->time;
		return;
	}
	if (event->removed) {
		added.arrived = 0;
		added.departed = event->time;
	}
	added.name = TAKE_PTR(name);
	array_push(&kernel->visits, added);
}

void kernel_names_next_batch(struct kernel_names *kernel)
{
	size_t departed = 0, kept = 0;

	kernel->modules_checked = false;
	array_for_each(visit, &kernel->visits)
		departed += visit->departed != UINT64_MAX;
	if (departed <= 2 * (size_t)MAX_DEPARTED)
		return;
	array_for_each(visit, &kernel->visits) {
		if (visit->departed != UINT64_MAX && departed-- > MAX_DEPARTED)
			free(visit->name);
		else
			kernel->visits.items[kept++] = *visit;
	}
	kernel->visits.len = kept;
	/* The snapshot may list what has just been forgotten. */
	kernel->snapshot_read = false;
}

/* "ext4 983040 1 - Live 0xffffffffc0a00000 (E)" */
static void add_module(void *context, char *line)
{
	size_t length = strcspn(line, " ");
	const char *address = strstr(line, " 0x");
	struct kernel_module module = { 0 };

	if (!address || length >= sizeof(module.name))
		return;
	memcpy(module.name, line, length);
	module.size = strtoull(line + length, NULL, 10);
	module.address = strtoull(address, NULL, 16);
	array_push((module_list *)context, module);
}

static bool has_module(const module_list *modules, const struct kernel_module *module)
{
	for (size_t i = 0; i < modules->len; i++)
		if (!memcmp(&modules->items[i], module, sizeof(*module)))
			return true;
	return false;
}

/* No event tells of modules, so their list is compared with the last one seen. */
static void check_modules(struct kernel_names *kernel)
{
	AUTO_CLOSE int fd = open_proc(kernel, "modules");
	module_list modules = { 0 };

	if (fd >= 0)
		lines_read(fd, MAX_MODULES_TEXT, add_module, &modules);
	array_for_each(old, &kernel->modules) {
		if (has_module(&modules, old))
			continue;
		array_push(&kernel->visits,
			   (struct visit){ old->address, old->size, 0, clock_monotonic(), NULL });
		kernel->snapshot_read = false;
	}
	if (modules.len != kernel->modules.len)
		kernel->snapshot_read = false;
	array_deinit(&kernel->modules);
	kernel->modules = modules;
	kernel->modules_checked = true;
}

static bool is_bpf(const char *name)
{
	/* The kernel has functions of its own with this prefix, but none with an ID after. */
	return kallsyms_is_bpf_program(name) ||
	       (text_starts_with(name, "bpf_trampoline_") &&
		strspn(name + strlen("bpf_trampoline_"), "0123456789"));
}

/* "name+0x1f/0x80 [module]", or a bare number for an address that the kernel does not know. */
static bool parse_answer(char *answer, struct kallsyms_match *match)
{
	char *plus = strchr(answer, '+'), *module = strstr(answer, " [");

	if (!plus)
		return false;
	*plus = '\0';
	if (module)
		module[2 + strcspn(module + 2, " ]")] = '\0';
	match->name = kallsyms_function_of(answer);
	match->module = module ? module + 2 : is_bpf(answer) ? "bpf" : NULL;
	return true;
}

static bool is_outside_its_module(const struct kernel_names *kernel, uint64_t address,
				  const char *name)
{
	for (size_t i = 0; name && i < kernel->modules.len; i++) {
		const struct kernel_module *module = &kernel->modules.items[i];

		if (!strcmp(module->name, name))
			return address - module->address >= module->size;
	}
	return false;
}

static bool find_current(struct kernel_names *kernel, uint64_t address,
			 struct kallsyms_match *match)
{
	const struct kernel_lookup *lookup = &kernel->lookup;

	if (address && address == kernel->answered) {
		*match = kernel->answer_match;
		return true;
	}
	kernel->answered = 0;
	if (lookup->describe &&
	    lookup->describe(lookup->context, address, kernel->answer, sizeof(kernel->answer))) {
		kernel->lookup_works = true;
		if (!parse_answer(kernel->answer, match))
			return false;
		if (match->module)
			return true;
		if (kallsyms_may_be_poor_alias(match->name))
			return find_better_alias(kernel, address, match);
		kernel->answered = address;
		kernel->answer_match = *match;
		return true;
	}
	return snapshot(kernel) && kallsyms_find(kernel->snapshot, address, match) &&
	       !is_outside_its_module(kernel, address, match->module);
}

bool kernel_names_is_fixed(struct kernel_names *kernel, uint64_t address)
{
	struct kallsyms_match match;

	if (!kernel->modules_checked)
		check_modules(kernel);
	return is_visible(kernel) && find_current(kernel, address, &match) && !match.module;
}

bool kernel_names_find(struct kernel_names *kernel, uint64_t address, struct time_span when,
		       struct kallsyms_match *match)
{
	const char *name = NULL;
	bool replaced = false;

	if (!kernel->modules_checked)
		check_modules(kernel);
	if (!is_visible(kernel))
		return false;
	array_for_each(visit, &kernel->visits) {
		if (address - visit->address >= visit->size)
			continue;
		if (visit->arrived > when.last || visit->departed < when.first) {
			/* What is listed now came later, or what a snapshot lists has gone. */
			replaced |= visit->arrived > when.last ||
				    (visit->name && !kernel->lookup_works);
			continue;
		}
		if (!visit->name || (name && strcmp(name, visit->name) != 0))
			return false;
		name = visit->name;
	}
	if (name) {
		match->name = name;
		match->module = text_starts_with(name, "bpf_") ? "bpf" : "kernel";
		return true;
	}
	return !replaced && find_current(kernel, address, match);
}
