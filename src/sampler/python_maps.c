#include "sampler/python_maps.h"

struct python_maps {
	struct python_directory *directory;
	struct python_memory *memory;
	uint32_t published;
	uint32_t ages[PYTHON_SLOTS]; /* `published` when the slot was filled; 0 if it is free */
};

struct python_maps *python_maps_create(struct programs *programs, struct error *err)
{
	struct python_directory *directory = programs_map_memory(programs, "python_directory", err);
	struct python_memory *memory = programs_map_memory(programs, "python_memory", err);
	struct python_maps *maps;

	if (!directory || !memory)
		return NULL;
	maps = xcalloc(1, sizeof(*maps));
	maps->directory = directory;
	maps->memory = memory;
	return maps;
}

void python_maps_destroy(struct python_maps *maps)
{
	free(maps);
}

/* The pid's own slot, or else a free one, or else the oldest. */
static size_t slot_for(const struct python_maps *maps, uint32_t pid)
{
	size_t first = PYTHON_BUCKET(pid), best = first;

	for (size_t slot = first; slot < first + PYTHON_WAYS; slot++) {
		if (maps->directory->pids[slot] == pid)
			return slot;
		if (maps->ages[slot] < maps->ages[best])
			best = slot;
	}
	return best;
}

void python_maps_publish(struct python_maps *maps, uint32_t pid,
			 const struct python_process *process)
{
	size_t slot = slot_for(maps, pid);

	maps->ages[slot] = ++maps->published;
	__atomic_store_n(&maps->directory->pids[slot], 0, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	maps->directory->processes[slot] = *process;
	__atomic_store_n(&maps->directory->pids[slot], pid, __ATOMIC_RELEASE);
}

void python_maps_withdraw(struct python_maps *maps, uint32_t pid)
{
	size_t slot = slot_for(maps, pid);

	if (maps->directory->pids[slot] != pid)
		return;
	__atomic_store_n(&maps->directory->pids[slot], 0, __ATOMIC_RELAXED);
	maps->ages[slot] = 0;
}

void python_maps_resend_names(struct python_maps *maps)
{
	for (size_t bucket = 0; bucket < PYTHON_SENT_BUCKETS; bucket++) {
		for (size_t way = 0; way < PYTHON_SENT_WAYS; way++)
			__atomic_store_n(&maps->memory->sent[bucket][way], 0, __ATOMIC_RELAXED);
	}
}
