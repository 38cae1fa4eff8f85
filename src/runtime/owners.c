#include "runtime/owners.h"

#include <pthread.h>
#include <string.h>

#include "base/table.h"
#include "process/memory_watch.h"

struct owned_process {
	uint64_t id;
	struct code_owner owner;
};

struct code_owners {
	pthread_mutex_t lock;
	struct table processes;
};

struct code_owners *code_owners_create(void)
{
	const struct code_owners owners = { PTHREAD_MUTEX_INITIALIZER,
					    TABLE_OF(struct owned_process, id) };

	return xmemdup(&owners, sizeof(owners));
}

void code_owners_destroy(struct code_owners *owners)
{
	table_deinit(&owners->processes);
	free(owners);
}

void code_owners_add(struct code_owners *owners, uint64_t process, const struct code_owner *owner)
{
	struct owned_process *owned;
	bool is_new;

	pthread_mutex_lock(&owners->lock);
	owned = table_insert(&owners->processes, &process, &is_new);
	if (is_new)
		owned->owner = *owner;
	pthread_mutex_unlock(&owners->lock);
}

void code_owners_remove(struct code_owners *owners, uint64_t process)
{
	struct owned_process *owned;

	pthread_mutex_lock(&owners->lock);
	owned = table_find(&owners->processes, &process);
	if (owned)
		table_remove(&owners->processes, owned);
	pthread_mutex_unlock(&owners->lock);
}

void code_owners_find(struct code_owners *owners, uint64_t process, struct code_owner *owner)
{
	const struct owned_process *owned;

	owner->claims = (struct code_claims){ 0 };
	owner->reuse = (struct reuse_watch){ 0 };
	if (!owners)
		return;
	pthread_mutex_lock(&owners->lock);
	owned = table_find(&owners->processes, &process);
	if (owned)
		*owner = owned->owner;
	pthread_mutex_unlock(&owners->lock);
	owner->host.reuse = &owner->reuse;
}

void code_owners_note_reuse(struct code_owners *owners, uint64_t process,
			    const struct reuse_watch *reuse)
{
	struct owned_process *owned;

	pthread_mutex_lock(&owners->lock);
	owned = table_find(&owners->processes, &process);
	if (owned)
		memcpy(owned->owner.reuse.counts, reuse->counts, sizeof(reuse->counts));
	pthread_mutex_unlock(&owners->lock);
}

static void update_reuse(void *context)
{
	struct code_owner *owner = context;

	reuse_watch_update(&owner->reuse, &owner->host.memory);
}

void code_owners_update_reuse(struct code_owners *owners, struct workers *readers)
{
	AUTO_ARRAY ARRAY(struct owned_process) watched = { 0 };

	if (!owners)
		return;
	pthread_mutex_lock(&owners->lock);
	for (size_t i = 0; i < owners->processes.len; i++) {
		const struct owned_process *owned = table_at(&owners->processes, i);

		if (reuse_watch_has_counts(&owned->owner.reuse))
			array_push(&watched, *owned);
	}
	pthread_mutex_unlock(&owners->lock);
	array_for_each(owned, &watched) {
		if (memory_watch_try(readers, owned->owner.host.memory.pid, update_reuse,
				     &owned->owner))
			code_owners_note_reuse(owners, owned->id, &owned->owner.reuse);
	}
}
