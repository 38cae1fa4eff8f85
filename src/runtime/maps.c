#include "runtime/maps.h"

struct runtime_maps {
	struct runtime_directory *directory;
	struct runtime_memory *memory;
	struct programs *programs;
	struct publisher *publisher;
	uint32_t published;
	uint32_t ages[RUNTIME_SLOTS]; /* `published` when the slot was filled; 0 if it is free */
};

struct runtime_maps *runtime_maps_create(struct programs *programs, struct publisher *publisher,
					 struct error *err)
{
	struct runtime_directory *directory =
		programs_map_memory(programs, "runtime_directory", err);
	struct runtime_memory *memory = programs_map_memory(programs, "runtime_memory", err);
	struct runtime_maps *maps;

	if (!directory || !memory)
		return NULL;
	maps = xcalloc(1, sizeof(*maps));
	maps->directory = directory;
	maps->memory = memory;
	maps->programs = programs;
	maps->publisher = publisher;
	return maps;
}

void runtime_maps_destroy(struct runtime_maps *maps)
{
	free(maps);
}

struct runtime_memory *runtime_maps_shared(const struct runtime_maps *maps)
{
	return maps->memory;
}

int runtime_maps_add_walker(struct runtime_maps *maps, enum runtime_id runtime, bool claims_code,
			    struct error *err)
{
	struct extensions *extensions = programs_extensions(maps->programs);

	if (extensions_add_side_stack(extensions, runtime, err) < 0)
		return -1;
	return claims_code ? extensions_add_step(extensions, runtime, err) : 0;
}

/* The key's own slot, or else a free one, or else the oldest. */
static size_t slot_for(const struct runtime_maps *maps, pid_t pid, uint32_t key)
{
	size_t first = RUNTIME_BUCKET(pid), best = first;

	for (size_t slot = first; slot < first + RUNTIME_WAYS; slot++) {
		if (maps->directory->keys[slot] == key)
			return slot;
		if (maps->ages[slot] < maps->ages[best])
			best = slot;
	}
	return best;
}

static bool holds(const struct runtime_maps *maps, size_t slot, uint32_t key,
		  const struct runtime_process *process)
{
	return maps->directory->keys[slot] == key &&
	       maps->directory->processes[slot].serial == process->serial;
}

void runtime_maps_publish(struct runtime_maps *maps, pid_t pid,
			  const struct runtime_process *process)
{
	uint32_t key = RUNTIME_KEY(pid, process->runtime), evicted;
	size_t slot = slot_for(maps, pid, key);

	if (holds(maps, slot, key, process))
		return;
	maps->ages[slot] = ++maps->published;
	evicted = __atomic_exchange_n(&maps->directory->keys[slot], 0, __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	maps->directory->processes[slot] = *process;
	__atomic_store_n(&maps->directory->keys[slot], key, __ATOMIC_RELEASE);
	if (evicted && evicted != key)
		publisher_announce_again(maps->publisher, (pid_t)(evicted >> RUNTIME_ID_BITS));
}

void runtime_maps_withdraw(struct runtime_maps *maps, pid_t pid,
			   const struct runtime_process *process)
{
	uint32_t key = RUNTIME_KEY(pid, process->runtime);
	size_t slot = slot_for(maps, pid, key);

	if (!holds(maps, slot, key, process))
		return;
	__atomic_store_n(&maps->directory->keys[slot], 0, __ATOMIC_RELAXED);
	maps->ages[slot] = 0;
}

void runtime_maps_resend_names(struct runtime_maps *maps)
{
	for (size_t bucket = 0; bucket < RUNTIME_SENT_BUCKETS; bucket++) {
		for (size_t way = 0; way < RUNTIME_SENT_WAYS; way++)
			__atomic_store_n(&maps->memory->sent[bucket][way], 0, __ATOMIC_RELAXED);
	}
}

void runtime_memory_resend(struct runtime_memory *memory, const struct runtime_record *record)
{
	for (size_t way = 0; memory && way < RUNTIME_SENT_WAYS; way++) {
		__u64 *sent = &memory->sent[record->id % RUNTIME_SENT_BUCKETS][way];

		if (__atomic_load_n(sent, __ATOMIC_RELAXED) ==
		    RUNTIME_SENT_KEY(record->runtime, record->id))
			__atomic_store_n(sent, 0, __ATOMIC_RELAXED);
	}
}
