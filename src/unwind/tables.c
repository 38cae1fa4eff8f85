#include "unwind/tables.h"

#include <string.h>

#include "base/clock.h"
#include "base/cpu_account.h"
#include "base/memory_bound.h"
#include "unwind/page_job.h"

#define RETRY_NS NS_PER_S

enum {
	MAX_BUILDING = 1024,
	/* How far past the budget pages may pile up for samples that are waiting to use them. */
	MAX_EXCESS_BYTES = 16 << 20,
	/* Fewer are not worth building every page again for. */
	LEAST_RULES_TO_FREE = UNWIND_MAX_RULES / 16,
};

struct file {
	uint64_t id;
	struct binary *binary;
	struct page_source *source; /* NULL until needed, and after eviction */
	size_t bytes;
	size_t rules_added;
	uint64_t last_use;
	uint64_t retry_at; /* after it did not answer */
};

struct page {
	struct page_key {
		uint64_t file_id;
		uint64_t number;
	} key;
	struct unwind_row *rows;
	size_t count;
	uint8_t *raw; /* in place of rows: see RAW_PAGE */
	size_t raw_size;
	uint64_t last_use;
};

struct building {
	struct page_key key;
	struct page_job *job;
};

struct unwind_tables {
	size_t budget;
	struct debug_search debug_search;
	struct workers *workers;
	struct table rules;
	size_t orphaned_rules; /* those that were added by files that have since been let go */
	struct table files;
	struct table pages;
	struct table building;
	struct unwind_miss miss;
	uint64_t clock;
	struct unwind_table_stats stats;
};

struct unwind_tables *unwind_tables_create(size_t budget)
{
	struct unwind_tables *tables = xmalloc(sizeof(*tables));

	*tables = (struct unwind_tables){ .budget = budget,
					  .rules = page_first_rules(),
					  .files = TABLE_OF(struct file, id),
					  .pages = TABLE_OF(struct page, key),
					  .building = TABLE_OF(struct building, key) };
	return tables;
}

void unwind_tables_set_debug_dirs(struct unwind_tables *tables, const char *const *dirs,
				  size_t count)
{
	tables->debug_search = (struct debug_search){ .dirs = dirs, .dir_count = count };
}

void unwind_tables_use_workers(struct unwind_tables *tables, struct workers *workers)
{
	tables->workers = workers;
}

static size_t page_bytes(const struct page *page)
{
	return sizeof(*page) + page->count * sizeof(*page->rows) + (page->raw ? RAW_PAGE_SIZE : 0);
}

static void drop_page(struct unwind_tables *tables, struct page *page)
{
	tables->stats.bytes -= page_bytes(page);
	free(page->rows);
	free(page->raw);
	table_remove(&tables->pages, page);
}

static void drop_source(struct unwind_tables *tables, struct file *file)
{
	page_source_unref(TAKE_PTR(file->source));
	tables->stats.bytes -= file->bytes;
	file->bytes = 0;
}

static void drop_building(struct unwind_tables *tables, struct building *building)
{
	job_release(&building->job->job);
	table_remove(&tables->building, building);
}

static void drop_files(struct unwind_tables *tables, bool retired_only)
{
	size_t count = tables->files.len;

	for (size_t i = count; i--;) {
		struct file *file = table_at(&tables->files, i);

		if (retired_only && !binary_is_retired(file->binary))
			continue;
		tables->orphaned_rules += file->rules_added;
		drop_source(tables, file);
		binary_unref(file->binary);
		table_remove(&tables->files, file);
	}
	if (count == tables->files.len)
		return;
	for (size_t i = tables->pages.len; i--;) {
		struct page *page = table_at(&tables->pages, i);

		if (!table_find(&tables->files, &page->key.file_id))
			drop_page(tables, page);
	}
	for (size_t i = tables->building.len; i--;) {
		struct building *building = table_at(&tables->building, i);

		if (!table_find(&tables->files, &building->key.file_id))
			drop_building(tables, building);
	}
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
	if (!tables)
		return;
	drop_files(tables, false);
	table_deinit(&tables->rules);
	table_deinit(&tables->files);
	table_deinit(&tables->pages);
	table_deinit(&tables->building);
	free(tables);
}

/* Any page may use any rule, so the pages go too. Those being built have lists of their own. */
static void restart_rules(struct unwind_tables *tables)
{
	for (size_t i = tables->pages.len; i--;) {
		struct page *page = table_at(&tables->pages, i);

		if (page->raw)
			continue;
		drop_page(tables, page);
		tables->stats.pages_evicted++;
	}
	for (size_t i = 0; i < tables->files.len; i++)
		((struct file *)table_at(&tables->files, i))->rules_added = 0;
	table_deinit(&tables->rules);
	tables->rules = page_first_rules();
	tables->orphaned_rules = 0;
}

bool unwind_tables_trim(struct unwind_tables *tables)
{
	const size_t room = UNWIND_MAX_RULES - tables->rules.len;

	drop_files(tables, true);
	if (tables->orphaned_rules < MAX(room, LEAST_RULES_TO_FREE))
		return false;
	restart_rules(tables);
	return true;
}

/* Drops the page or source that was used longest ago, unless it is in use now. */
static bool evict_one(struct unwind_tables *tables)
{
	uint64_t oldest = tables->clock;
	struct page *oldest_page = NULL;
	struct file *oldest_file = NULL;

	for (size_t i = 0; i < tables->pages.len; i++) {
		struct page *page = table_at(&tables->pages, i);

		if (page->last_use < oldest) {
			oldest = page->last_use;
			oldest_page = page;
		}
	}
	for (size_t i = 0; i < tables->files.len; i++) {
		struct file *file = table_at(&tables->files, i);

		if (file->source && file->last_use < oldest) {
			oldest = file->last_use;
			oldest_file = file;
		}
	}
	if (oldest_file) {
		drop_source(tables, oldest_file);
	} else if (oldest_page) {
		drop_page(tables, oldest_page);
		tables->stats.pages_evicted++;
	}
	return oldest_file || oldest_page;
}

static void shrink_to(struct unwind_tables *tables, size_t bytes)
{
	while (tables->stats.bytes > bytes && evict_one(tables))
		;
}

static size_t budget_of(const struct unwind_tables *tables)
{
	return MIN(tables->budget, memory_share(MEMORY_UNWINDING));
}

void unwind_tables_shrink(struct unwind_tables *tables)
{
	shrink_to(tables, budget_of(tables));
}

/* The rule's index in the list that all files share. */
static uint16_t share_rule(struct unwind_tables *tables, struct file *file,
			   const struct unwind_rule *rule)
{
	void *entry = table_find(&tables->rules, rule);

	if (!entry) {
		/* No file may take more than a third of the room that it found. */
		if (file->rules_added * 2 >= UNWIND_MAX_RULES - tables->rules.len)
			return RULE_ID_UNSUPPORTED;
		file->rules_added++;
		entry = table_insert(&tables->rules, rule, NULL);
	}
	return table_index(&tables->rules, entry);
}

/* A page has thousands of rows and few rules, so each rule is looked up only once. */
static void share_rules(struct unwind_tables *tables, struct file *file, struct page_job *job)
{
	AUTO_FREE uint16_t *shared = xcalloc(job->rules.len, sizeof(*shared)); /* each plus one */

	array_for_each(row, &job->rows) {
		if (!shared[row->rule])
			shared[row->rule] =
				share_rule(tables, file, table_at(&job->rules, row->rule)) + 1;
		row->rule = shared[row->rule] - 1;
	}
}

static void adopt(struct unwind_tables *tables, const struct building *building)
{
	struct file *file = table_find(&tables->files, &building->key.file_id);
	struct page_job *job = building->job;
	struct page *page;

	if (job->timed_out) {
		file->retry_at = clock_monotonic() + RETRY_NS;
		return;
	}
	share_rules(tables, file, job);
	page = table_insert(&tables->pages, &building->key, NULL);
	page->last_use = tables->clock;
	if (job->raw) {
		page->raw = TAKE_PTR(job->raw);
		page->raw_size = job->raw_size;
		tables->stats.bytes += page_bytes(page);
		return;
	}
	page->rows = xmemdup(job->rows.items, job->rows.len * sizeof(*job->rows.items));
	page->count = job->rows.len;
	tables->stats.bytes += page_bytes(page);
	tables->stats.pages_built++;
	if (file->source == job->source) {
		tables->stats.bytes += job->source_bytes - file->bytes;
		file->bytes = job->source_bytes;
	}
	file->last_use = tables->clock;
}

void unwind_tables_settle(struct unwind_tables *tables)
{
	size_t excess = MIN(MAX_EXCESS_BYTES, memory_share(MEMORY_UNWINDING) / 2);

	for (size_t i = tables->building.len; i--;) {
		struct building *building = table_at(&tables->building, i);

		if (!job_is_done(&building->job->job))
			continue;
		adopt(tables, building);
		drop_building(tables, building);
	}
	shrink_to(tables, budget_of(tables) + (tables->workers ? excess : 0));
}

static void begin_page(struct unwind_tables *tables, struct binary *binary,
		       const struct page_key *key)
{
	CPU_WORK_SCOPE(WORK_READING);
	struct file *file = table_insert(&tables->files, &key->file_id, NULL);
	struct building *building;

	if (!file->binary)
		file->binary = binary_ref(binary);
	if (tables->building.len == MAX_BUILDING || table_find(&tables->building, key) ||
	    (file->retry_at && clock_monotonic() < file->retry_at))
		return;
	if (!file->source)
		file->source = page_source_create(binary, &tables->debug_search);
	file->last_use = tables->clock;
	building = table_insert(&tables->building, key, NULL);
	building->job = page_job_create(file->source, key->number);
	if (tables->workers) {
		workers_submit(tables->workers, &building->job->job);
		return;
	}
	workers_try(NULL, &building->job->job);
	unwind_tables_settle(tables);
}

/* The file may yet be opened, so nothing should be made of its absence. */
static bool is_stand_in(const struct binary *binary)
{
	return binary_is_missing(binary) && (binary_is_pending(binary) || binary_timeouts(binary));
}

/* NULL is a miss. */
static const struct page *find_page(struct unwind_tables *tables, struct binary *binary,
				    uint32_t number)
{
	struct page_key key = { binary_id(binary), number };
	struct page *page = table_find(&tables->pages, &key);

	tables->clock++;
	if (!page && !is_stand_in(binary)) {
		begin_page(tables, binary, &key);
		page = table_find(&tables->pages, &key);
	}
	if (!page) {
		if (!tables->miss.binary)
			tables->miss = (struct unwind_miss){ binary, number };
		return NULL;
	}
	page->last_use = tables->clock;
	return page;
}

struct unwind_page unwind_tables_page(struct unwind_tables *tables, struct binary *binary,
				      uint32_t number)
{
	static const struct unwind_row dead_end = { .rule = RULE_ID_UNSUPPORTED };
	/* Pages from RAW_PAGE on lie past the end of any file, so one stands for them all. */
	const struct page *page = find_page(tables, binary, MIN(number, RAW_PAGE - 1));

	return page ? (struct unwind_page){ page->rows, page->count }
		    : (struct unwind_page){ &dead_end, 1 };
}

bool unwind_tables_read(struct unwind_tables *tables, struct binary *binary, uint64_t offset,
			void *to, size_t size)
{
	if (!binary_remote_place(binary))
		return binary_read(binary, offset, to, size);
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t number = (offset + done) / RAW_PAGE_SIZE;
		size_t within = (offset + done) % RAW_PAGE_SIZE;
		const struct page *page =
			number < RAW_PAGE ? find_page(tables, binary, number | RAW_PAGE) : NULL;

		part = MIN(size - done, RAW_PAGE_SIZE - within);
		if (!page || within + part > page->raw_size)
			return false;
		memcpy((char *)to + done, page->raw + within, part);
	}
	return true;
}

bool unwind_tables_has_miss(const struct unwind_tables *tables)
{
	return tables->miss.binary;
}

struct unwind_miss unwind_tables_take_miss(struct unwind_tables *tables)
{
	struct unwind_miss miss = tables->miss;

	tables->miss = (struct unwind_miss){ 0 };
	return miss;
}

bool unwind_tables_is_coming(const struct unwind_tables *tables, struct unwind_miss miss)
{
	struct page_key key = { binary_id(miss.binary), miss.number };

	return binary_is_pending(miss.binary) || table_find(&tables->building, &key);
}

uint16_t unwind_page_rule(struct unwind_page page, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = page.count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (page.rows[middle].offset <= offset % UNWIND_PAGE_SIZE)
			low = middle;
		else
			high = middle;
	}
	return page.rows[low].rule;
}

const struct unwind_rule *unwind_tables_rules(const struct unwind_tables *tables, size_t *count)
{
	*count = tables->rules.len;
	return table_at(&tables->rules, 0);
}

struct unwind_table_stats unwind_tables_stats(const struct unwind_tables *tables)
{
	return tables->stats;
}
