#include "sampler/publisher.h"

#include <errno.h>
#include <string.h>

#include "address_rules.h"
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
	struct programs *programs;
	const struct log *log;
	uint32_t slots; /* in each of the next two */
	struct watch *watches;
	struct publication *publications; /* NULL unless the tables' maps are open */
	bool tables_are_due;		  /* their maps are to be made at the first publication */
	struct unwind_rule *rules;
	size_t rule_count;
	struct address_rule_entry *address_rules;
	uint64_t *stack_links;
	uint64_t *arena;
	size_t cells;
	size_t used;
	struct table directories;
	uint64_t last_token;
	uint64_t pages;
	uint64_t pages_evicted;
};

static int open_tables(struct publisher *publisher, struct error *err)
{
	struct programs *programs = publisher->programs;

	publisher->rules = programs_map_memory(programs, "rules", err);
	publisher->arena = programs_map_memory(programs, "arena", err);
	publisher->address_rules = programs_map_memory(programs, "address_rules", err);
	if (publisher->rules && publisher->arena && publisher->address_rules)
		publisher->publications = programs_map_memory(programs, "publications", err);
	return publisher->publications ? 0 : -1;
}

struct publisher *publisher_create(const struct sampler_plan *plan, struct programs *programs,
				   const struct log *log, struct error *err)
{
	struct publisher publisher = {
		.programs = programs,
		.log = log,
		.slots = plan->config.process_slots,
		.watches = programs_map_memory(programs, "watches", err),
		.stack_links = programs_map_memory(programs, "stack_links", err),
		.tables_are_due = plan->first.lacks_table_maps,
		.cells = plan->sizes.arena_cells,
		.used = FIRST_CELL,
		.directories = TABLE_OF(struct directory, file),
	};

	if (!publisher.watches || !publisher.stack_links ||
	    (plan->config.user_stack == USER_STACK_TABLES && !publisher.tables_are_due &&
	     open_tables(&publisher, err) < 0))
		return NULL;
	return xmemdup(&publisher, sizeof(publisher));
}

bool publisher_has_tables(struct publisher *publisher)
{
	struct error err;

	if (publisher->tables_are_due && open_tables(publisher, &err) < 0) {
		/* Copying every stack would take more memory still. */
		if (err.code == ENOMEM)
			alloc_fail();
		log_warning(publisher->log, "every stack is copied out to be unwound: %s",
			    err.message);
	}
	publisher->tables_are_due = false;
	return publisher->publications;
}

void publisher_destroy(struct publisher *publisher)
{
	if (publisher)
		table_deinit(&publisher->directories);
	free(publisher);
}

static struct watch *watch_of(const struct publisher *publisher, pid_t pid)
{
	return &publisher->watches[WATCH_SLOT(pid, publisher->slots)];
}

void publisher_new_generation(struct publisher *publisher, pid_t pid)
{
	__atomic_fetch_add(&watch_of(publisher, pid)->changes, 1, __ATOMIC_SEQ_CST);
}

void publisher_require_times(struct publisher *publisher, pid_t pid, uint64_t until)
{
	watch_of(publisher, pid)->exact_until = until;
	publisher_new_generation(publisher, pid);
}

void publisher_announce_again(struct publisher *publisher, pid_t pid)
{
	__atomic_store_n(&watch_of(publisher, pid)->owner, 0, __ATOMIC_RELAXED);
}

void publisher_announce_all(struct publisher *publisher)
{
	for (uint32_t slot = 0; slot < publisher->slots; slot++)
		publisher_announce_again(publisher, (pid_t)slot);
}

void publisher_note_claims(struct publisher *publisher, pid_t pid)
{
	__atomic_fetch_add(&watch_of(publisher, pid)->claims, 1, __ATOMIC_SEQ_CST);
}

uint32_t publisher_claims(const struct publisher *publisher, pid_t pid)
{
	return __atomic_load_n(&watch_of(publisher, pid)->claims, __ATOMIC_SEQ_CST);
}

static struct publication *find_publication(const struct publisher *publisher, uint32_t pid)
{
	for (int way = 0; publisher->publications && way < PUBLICATION_WAYS; way++) {
		struct publication *slot =
			&publisher->publications[PUBLICATION_SLOT(pid, way, publisher->slots)];

		if (slot->pid == pid)
			return slot;
	}
	return NULL;
}

static void withdraw(struct publication *slot)
{
	__atomic_store_n(&slot->token, 0, __ATOMIC_SEQ_CST);
	/* Nothing that is written from here on may be seen before the token is gone. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	slot->pid = 0;
}

void publisher_withdraw(struct publisher *publisher, pid_t pid)
{
	struct publication *slot = find_publication(publisher, pid);

	if (slot)
		withdraw(slot);
}

bool publisher_has_process(const struct publisher *publisher, const struct count_key *key,
			   uint64_t since)
{
	const struct publication *slot = find_publication(publisher, key->pid);

	return slot && slot->start_time == key->start_time && slot->exec_id == key->exec_id &&
	       (slot->generation == key->generation || slot->has_jit) && slot->token >= since &&
	       slot->claims == publisher_claims(publisher, (pid_t)key->pid);
}

static void evict_all(struct publisher *publisher)
{
	for (size_t i = 0; i < publisher->slots; i++)
		withdraw(&publisher->publications[i]);
	table_clear(&publisher->directories);
	/* Their keys have the directories' cells, which other files will now get. */
	memset(publisher->address_rules, 0, sizeof(*publisher->address_rules) << ADDRESS_RULE_BITS);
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
		cells[MAPPING_DIRECTORY] = !mappings[i].is_owned ? DIRECTORY_ANONYMOUS
					   : mappings[i].file.id ? DIRECTORY_OWNED_FILE
								 : DIRECTORY_OWNED;
		if (mappings[i].is_owned || !mappings[i].file.id)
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
	struct publication *chosen =
		&publisher->publications[PUBLICATION_SLOT(pid, 0, publisher->slots)];

	for (int way = 1; way < PUBLICATION_WAYS; way++) {
		struct publication *slot =
			&publisher->publications[PUBLICATION_SLOT(pid, way, publisher->slots)];

		if (slot->token < chosen->token)
			chosen = slot;
	}
	return chosen;
}

void publisher_add_process(struct publisher *publisher, const struct count_key *key,
			   const struct published_process *process)
{
	const size_t count = process->mappings.len;
	struct publication *slot;
	uint32_t first;

	publisher_withdraw(publisher, (pid_t)key->pid);
	if (!count || count > 1 << MAX_MAPPINGS_LOG2)
		return;
	first = write_mappings(publisher, process->mappings.items, count);
	if (!first)
		return;
	extensions_want_table_walk(programs_extensions(publisher->programs));
	slot = choose_slot(publisher, key->pid);
	withdraw(slot);
	*slot = (struct publication){
		.start_time = key->start_time,
		.generation = key->generation,
		.exec_id = key->exec_id,
		.pid = key->pid,
		.mappings = first,
		.mapping_count = count,
		.claims = process->claims,
		.has_jit = process->has_jit,
		.owner = process->owner,
		.owns_new_code = process->owns_new_code,
	};
	publisher->last_token = MAX(publisher->last_token + 1, process->time);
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

void publisher_drop_rules(struct publisher *publisher)
{
	if (publisher->publications)
		evict_all(publisher);
	publisher->rule_count = 0;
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

void publisher_add_address_rule(struct publisher *publisher, pid_t pid, uint64_t file,
				uint64_t place, struct unwind_rule rule)
{
	const struct directory *directory = table_find(&publisher->directories, &file);
	struct address_rule_entry entry = { .rule = rule };
	uint64_t key;

	if (file && !directory)
		return;
	key = address_rule_key(file ? directory->cell : GENERATED_CODE_OWNER(pid), place);
	entry.check = key ^ entry.words[0] ^ entry.words[1];
	publisher->address_rules[address_rule_slot(key)] = entry;
}

void publisher_set_stack_link(struct publisher *publisher, pid_t tid, uint64_t link)
{
	publisher->stack_links[tid % STACK_LINKS] = link;
}

uint64_t publisher_pages_evicted(const struct publisher *publisher)
{
	return publisher->pages_evicted;
}
