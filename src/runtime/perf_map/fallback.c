#include "runtime/perf_map/fallback.h"

#include "base/cpu_account.h"
#include "base/memory_bound.h"
#include "base/table.h"
#include "runtime/perf_map/jit.h"

enum {
	/* What may be held between batches and during one, unless one process needs more. */
	RESTING_MEMORY = 16 << 20,
	PEAK_MEMORY = 64 << 20,
	/* After this many batches without a sample, a process's files are read from the start. */
	MAX_IDLE_BATCHES = 600,
};

struct known_process {
	uint64_t id;
	struct jit_names *jit;
	uint64_t batch; /* in which it was last used */
	size_t memory;
};

struct fallback_names {
	bool may_attach;
	const struct log *log;
	struct table processes;
	size_t memory;
	uint64_t batch;
};

struct fallback_names *fallback_names_create(bool may_attach, const struct log *log)
{
	const struct fallback_names names = { may_attach, log, TABLE_OF(struct known_process, id),
					      .batch = 1 };

	return xmemdup(&names, sizeof(names));
}

static void drop(struct fallback_names *names, struct known_process *known)
{
	names->memory -= known->memory;
	jit_names_destroy(known->jit);
	table_remove(&names->processes, known);
}

void fallback_names_destroy(struct fallback_names *names)
{
	if (!names)
		return;
	while (names->processes.len)
		drop(names, table_at(&names->processes, names->processes.len - 1));
	table_deinit(&names->processes);
	free(names);
}

/* Drops those that were used longest ago, but never the last one. */
static void shrink(struct fallback_names *names, size_t limit)
{
	while (names->memory > limit && names->processes.len > 1) {
		struct known_process *oldest = table_at(&names->processes, 0);

		for (size_t i = 1; i < names->processes.len; i++) {
			struct known_process *known = table_at(&names->processes, i);

			if (known->batch < oldest->batch)
				oldest = known;
		}
		drop(names, oldest);
	}
}

static bool has_room(const struct fallback_names *names)
{
	size_t half = memory_share(MEMORY_PERF_MAPS) / 2;

	/* How much a file adds is known only once it has been read. One map may take half. */
	return names->memory <= half && memory_has_room(MEMORY_PERF_MAPS, half);
}

/*
 * Only idle processes make way. Busy ones would push each other out, and be read again and again.
 */
static bool make_room(struct fallback_names *names)
{
	for (size_t i = names->processes.len; i-- && !has_room(names);) {
		struct known_process *known = table_at(&names->processes, i);

		if (known->batch + 2 < names->batch)
			drop(names, known);
	}
	if (has_room(names))
		return true;
	memory_refuse(MEMORY_PERF_MAPS);
	return false;
}

/* False if there is no room to. The names from before may then be out of date. */
static bool update(const struct fallback_names *names, struct known_process *known)
{
	CPU_WORK_SCOPE(WORK_READING);

	if (names->memory - known->memory > memory_share(MEMORY_PERF_MAPS)) {
		memory_refuse(MEMORY_PERF_MAPS);
		return false;
	}
	if (!memory_admit(MEMORY_PERF_MAPS, 0))
		return false;
	jit_names_update(known->jit);
	return true;
}

void fallback_names_find(struct fallback_names *names, struct process_handle *process,
			 uint64_t address, struct time_span when, struct frames *frames)
{
	struct known_process *known;

	shrink(names, PEAK_MEMORY);
	if (!table_find(&names->processes, &process->id) && !make_room(names)) {
		frames->is_partial = true;
		return;
	}
	known = table_insert(&names->processes, &process->id, NULL);
	if (!known->jit)
		known->jit = jit_names_create(process, names->may_attach, names->log);
	if (known->batch != names->batch && !update(names, known)) {
		frames->is_partial = true;
		return;
	}
	known->batch = names->batch;
	jit_names_find(known->jit, address, when, frames);
	names->memory -= known->memory;
	known->memory = jit_names_memory(known->jit);
	names->memory += known->memory;
}

void fallback_names_next_batch(struct fallback_names *names)
{
	names->batch++;
	for (size_t i = names->processes.len; i--;) {
		struct known_process *known = table_at(&names->processes, i);

		/* A process is retired just before its last samples are named. */
		if (names->batch - known->batch >
		    (jit_names_is_retired(known->jit) ? 1 : MAX_IDLE_BATCHES))
			drop(names, known);
	}
	shrink(names, memory_is_bounded() ? memory_share(MEMORY_PERF_MAPS) : RESTING_MEMORY);
}
