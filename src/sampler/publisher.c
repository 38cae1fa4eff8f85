#include "sampler/publisher.h"

#include <string.h>

#include "base/table.h"

/* Code beyond 4 GB into a file gets no tables in the kernel. */
enum {
	MAX_PAGES = 1 << (32 - UNWIND_PAGE_SHIFT),
	FIRST_CELL = 1
};

struct directory {
	uint64_t file;
	uint32_t cell;
	uint32_t pages;
};

struct publisher {
	struct watch *watches;
	struct publication *publications; /* NULL for a plan without tables */
	struct unwind_rule *rules;
	size_t rule_count;
	uint64_t *arena;
	size_t cells;
	size_t used;
	struct table directories;
	uint64_t last_token;
	uint64_t pages;
	uint64_t pages_evicted;
};

struct publisher *publisher_create(const struct sampler_plan *plan, struct programs *programs,
				   struct error *err)
{
	struct publisher publisher = {
		.watches = programs_map_memory(programs, "watches", err),
		.cells = plan->sizes.arena_cells,
		.used = FIRST_CELL,
		.directories = TABLE_OF(struct directory, file),
	};

	if (plan->config.user_stack == USER_STACK_TABLES) {
		publisher.publications = programs_map_memory(programs, "publications", err);
		publisher.rules = programs_map_memory(programs, "rules", err);
		publisher.arena = programs_map_memory(programs, "arena", err);
		if (!publisher.publications || !publisher.rules || !publisher.arena)
			return NULL;
	}
	return publisher.watches ? xmemdup(&publisher, sizeof(publisher)) : NULL;
}

void publisher_destroy(struct publisher *publisher)
{
	if (publisher)
		table_deinit(&publisher->directories);
	free(publisher);
}

void publisher_new_generation(struct publisher *publisher, pid_t pid)
{
	__atomic_fetch_add(&publisher->watches[WATCH_SLOT(pid)].changes, 1, __ATOMIC_SEQ_CST);
}

void publisher_require_times(struct publisher *publisher, pid_t pid, uint64_t until)
{
	publisher->watches[WATCH_SLOT(pid)].exact_until = until;
	publisher_new_generation(publisher, pid);
}

static struct publication *find_publication(const struct publisher *publisher, uint32_t pid)
{
	for (int way = 0; publisher->publications && way < PUBLICATION_WAYS; way++) {
		struct publication *slot = &publisher->publications[PUBLICATION_SLOT(pid, way)];

		if (slot->pid == pid)
			return slot;
	}
	return NULL;
}

static void withdraw(struct publication *slot)
{
	__atomic_store_n(&slot->token, 0, __ATOMIC_SEQ_CST);
	slot->pid = 0;
}

void publisher_withdraw(struct publisher *publisher, pid_t pid)
{
	struct publication *slot = find_publication(publisher, pid);

	if (slot)
		withdraw(slot);
}

bool publisher_has_process(const struct publisher *publisher, const struct count_key *key)
{
	const struct publication *slot = find_publication(publisher, key->pid);

	return slot && slot->start_time == key->start_time && slot->exec_id == key->exec_id &&
	       slot->generation == key->generation;
}

static void evict_all(struct publisher *publisher)
{
	for (size_t i = 0; i < PUBLICATION_SLOTS; i++)
		withdraw(&publisher->publications[i]);
	table_clear(&publisher->directories);
	publisher->used = FIRST_CELL;
	publisher->pages_evicted += publisher->pages;
	publisher->pages = 0;
}

/* Zeroed cells, or 0. A failure evicts everything, so that the next try has room. */
static uint32_t allocate(struct publisher *publisher, size_t cells)
{
	uint32_t first = publisher->used;

	if (cells > publisher->cells - publisher->used) {
		if (cells < publisher->cells)
			evict_all(publisher);
		return 0;
	}
	publisher->used += cells;
	memset(&publisher->arena[first], 0, cells * sizeof(uint64_t));
	return first;
}

static const struct directory *get_directory(struct publisher *publisher,
					     struct published_file file)
{
	struct directory *directory = table_find(&publisher->directories, &file.id);
	uint32_t pages = MIN((file.size >> UNWIND_PAGE_SHIFT) + 1, MAX_PAGES), cell;

	if (directory)
		return directory;
	cell = allocate(publisher, pages);
	if (!cell)
		return NULL;
	directory = table_insert(&publisher->directories, &file.id, NULL);
	directory->cell = cell;
	directory->pages = pages;
	return directory;
}

/* The first cell, or 0. */
static uint32_t write_mappings(struct publisher *publisher,
			       const struct published_mapping *mappings, size_t count)
{
	uint32_t first = allocate(publisher, count * MAPPING_CELLS);

	for (size_t i = 0; first && i < count; i++) {
		uint64_t *cells = &publisher->arena[first + i * MAPPING_CELLS];
		const struct directory *directory;

		cells[MAPPING_START] = mappings[i].start;
		cells[MAPPING_END] = mappings[i].end;
		cells[MAPPING_OFFSET] = mappings[i].offset;
		if (!mappings[i].file.id)
			continue;
		directory = get_directory(publisher, mappings[i].file);
		if (!directory)
			return 0;
		cells[MAPPING_DIRECTORY] = CELL_PAIR(directory->cell, directory->pages);
	}
	return first;
}

/* A free slot, or else the one that was published longest ago. */
static struct publication *choose_slot(const struct publisher *publisher, uint32_t pid)
{
	struct publication *chosen = &publisher->publications[PUBLICATION_SLOT(pid, 0)];

	for (int way = 1; way < PUBLICATION_WAYS; way++) {
		struct publication *slot = &publisher->publications[PUBLICATION_SLOT(pid, way)];

		if (slot->token < chosen->token)
			chosen = slot;
	}
	return chosen;
}

void publisher_add_process(struct publisher *publisher, const struct count_key *key, uint64_t time,
			   bool has_jit, const struct published_mapping *mappings, size_t count)
{
	struct publication *slot;
	uint32_t first;

	publisher_withdraw(publisher, (pid_t)key->pid);
	if (!count || count > 1 << MAX_MAPPINGS_LOG2)
		return;
	first = write_mappings(publisher, mappings, count);
	if (!first)
		return;
	slot = choose_slot(publisher, key->pid);
	withdraw(slot);
	*slot = (struct publication){
		.start_time = key->start_time,
		.generation = key->generation,
		.exec_id = key->exec_id,
		.pid = key->pid,
		.mappings = first,
		.mapping_count = count,
		.has_jit = has_jit,
	};
	publisher->last_token = MAX(publisher->last_token + 1, time);
	__atomic_store_n(&slot->token, publisher->last_token, __ATOMIC_SEQ_CST);
}

bool publisher_has_page(const struct publisher *publisher, uint64_t file, uint32_t page)
{
	const struct directory *directory = table_find(&publisher->directories, &file);

	return directory && (page >= directory->pages || publisher->arena[directory->cell + page]);
}

void publisher_add_rules(struct publisher *publisher, const struct unwind_rule *rules, size_t count)
{
	for (; publisher->rule_count < count; publisher->rule_count++)
		publisher->rules[publisher->rule_count] = rules[publisher->rule_count];
}

void publisher_add_page(struct publisher *publisher, struct published_file file, uint32_t page,
			const struct unwind_row *rows, size_t count)
{
	const struct directory *directory = get_directory(publisher, file);
	uint32_t first =
		directory && page < directory->pages ? allocate(publisher, (count + 1) / 2) : 0;

	if (!first)
		return;
	memcpy(&publisher->arena[first], rows, count * sizeof(*rows));
	__atomic_store_n(&publisher->arena[directory->cell + page],
			 CELL_PAIR((uint64_t)first * 2, count), __ATOMIC_RELEASE);
	publisher->pages++;
}

uint64_t publisher_pages_evicted(const struct publisher *publisher)
{
	return publisher->pages_evicted;
}
