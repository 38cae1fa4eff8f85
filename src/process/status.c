#include "process/status.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"

/* What follows "NAME:" on its line. The kernel escapes newlines, so a task cannot forge a line. */
static const char *field_text(const char *text, const char *name)
{
	char key[32];

	snprintf(key, sizeof(key), "\n%s:", name);
	text = strstr(text, key);
	return text ? text + strlen(key) : "";
}

uint64_t task_status_field(const char *text, const char *name, int column, int base)
{
	const char *at = field_text(text, name);
	uint64_t value = 0;

	for (int i = 0; *at == '\t' && (column == STATUS_LAST_COLUMN || i <= column); i++) {
		value = strtoull(at, NULL, base);
		at += 1 + strcspn(at + 1, "\t\n");
	}
	return value;
}

bool task_status_read(pid_t tid, struct task_status *status)
{
	AUTO_FREE char *text = file_read("/proc/%d/status", tid);
	const char *state;

	if (!text)
		return false;
	if (!*text) {
		errno = ESRCH;
		return false;
	}
	state = field_text(text, "State");
	status->pid = (pid_t)task_status_field(text, "Tgid", 0, 10) ?: tid;
	status->parent = (pid_t)task_status_field(text, "PPid", 0, 10);
	status->inner_pid =
		(pid_t)task_status_field(text, "NStgid", STATUS_LAST_COLUMN, 10) ?: status->pid;
	status->uid = (uid_t)task_status_field(text, "Uid", STATUS_LAST_COLUMN, 10);
	status->threads = (unsigned int)task_status_field(text, "Threads", 0, 10);
	status->has_exited = text_starts_with(state, "\tZ") || text_starts_with(state, "\tX");
	status->is_runnable = text_starts_with(state, "\tR");
	status->switches = task_status_field(text, "voluntary_ctxt_switches", 0, 10) +
			   task_status_field(text, "nonvoluntary_ctxt_switches", 0, 10);
	return true;
}

/* Fields of /proc/PID/stat, by their numbers in proc(5). */
enum {
	STAT_NAME = 2,
	STAT_START_TIME = 22,
	STAT_ARGUMENTS_START = 48,
	STAT_ENVIRONMENT_END = 51,
};

/* The name may hold spaces and brackets, so the fields are counted from its end. */
static bool stat_field(const char *text, int number, uint64_t *value)
{
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = STAT_NAME; field && i < number; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*value = strtoull(field, NULL, 10);
	return field;
}

uint64_t task_age_ns(pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/stat", tid);
	uint64_t start, now = clock_read(CLOCK_BOOTTIME);

	if (!stat_field(text, STAT_START_TIME, &start))
		return 0;
	start *= NS_PER_S / sysconf(_SC_CLK_TCK);
	return now > start ? now - start : 0;
}

bool task_find_arguments(pid_t pid, uint64_t *start, uint64_t *end)
{
	AUTO_FREE char *text = file_read("/proc/%d/stat", pid);

	return stat_field(text, STAT_ARGUMENTS_START, start) &&
	       stat_field(text, STAT_ENVIRONMENT_END, end) && *start < *end;
}

bool task_exists(pid_t tid)
{
	return getpgid(tid) >= 0 || errno != ESRCH;
}

static void list_numbers(const char *path, pid_list *list)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	uint64_t id;

	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		if (units_parse_u64(entry->d_name, &id))
			array_push(list, (pid_t)id);
	}
	closedir(folder);
}

void task_list_threads(pid_t pid, pid_list *list)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_numbers(path, list);
}

void task_list_descendants(pid_list *list, pid_t except)
{
	struct kin {
		pid_t pid;
		pid_t parent;
	};
	AUTO(table_deinit) struct table members = TABLE_OF_KEYS(pid_t);
	AUTO_ARRAY ARRAY(struct kin) everyone = { 0 };
	AUTO_ARRAY pid_list pids = { 0 };
	size_t before;

	list_numbers("/proc", &pids);
	array_for_each(pid, &pids) {
		struct task_status status;

		if (*pid != except && task_status_read(*pid, &status))
			array_push(&everyone, (struct kin){ *pid, status.parent });
	}
	array_for_each(pid, list)
		table_insert(&members, pid, NULL);
	do {
		before = list->len;
		array_for_each(kin, &everyone) {
			bool joined = false;

			if (table_find(&members, &kin->parent))
				table_insert(&members, &kin->pid, &joined);
			if (joined)
				array_push(list, kin->pid);
		}
	} while (list->len > before);
}
