#include "unwind/tables.h"

#include <elf.h>
#include <string.h>

#include "base/text.h"
#include "unwind/source.h"

struct file {
	uint64_t id;
	struct binary *binary;
	struct unwind_source *source; /* NULL until needed, and after eviction */
	size_t bytes;
	size_t rules_added;
	uint64_t last_use;
};

struct page {
	struct page_key {
		uint64_t file_id;
		uint64_t number;
	} key;
	struct unwind_row *rows;
	size_t count;
	uint64_t last_use;
};

struct unwind_tables {
	size_t budget;
	struct debug_search debug_search;
	struct table rules;
	struct table files;
	struct table pages;
	uint64_t clock;
	struct unwind_table_stats stats;
};

struct unwind_tables *unwind_tables_create(size_t budget)
{
	struct unwind_tables *tables = xmalloc(sizeof(*tables));

	*tables = (struct unwind_tables){ .budget = budget,
					  .rules = TABLE_OF_KEYS(struct unwind_rule),
					  .files = TABLE_OF(struct file, id),
					  .pages = TABLE_OF(struct page, key) };
	table_insert(&tables->rules, &UNWIND_RULE_OF(UNWIND_RULE_FRAME_POINTER), NULL);
	table_insert(&tables->rules, &UNWIND_RULE_OF(UNWIND_RULE_UNSUPPORTED), NULL);
	table_insert(&tables->rules, &UNWIND_RULE_OF(UNWIND_RULE_NO_FRAME), NULL);
	return tables;
}

void unwind_tables_set_debug_dirs(struct unwind_tables *tables, const char *const *dirs,
				  size_t count)
{
	tables->debug_search = (struct debug_search){ .dirs = dirs, .dir_count = count };
}

static size_t page_bytes(const struct page *page)
{
	return sizeof(*page) + page->count * sizeof(*page->rows);
}

static void drop_page(struct unwind_tables *tables, struct page *page)
{
	tables->stats.bytes -= page_bytes(page);
	free(page->rows);
	table_remove(&tables->pages, page);
}

static void drop_source(struct unwind_tables *tables, struct file *file)
{
	unwind_source_destroy(TAKE_PTR(file->source));
	tables->stats.bytes -= file->bytes;
	file->bytes = 0;
}

static void drop_files(struct unwind_tables *tables, bool retired_only)
{
	size_t count = tables->files.len;

	for (size_t i = count; i--;) {
		struct file *file = table_at(&tables->files, i);

		if (retired_only && !binary_is_retired(file->binary))
			continue;
		drop_source(tables, file);
		binary_unref(file->binary);
		table_remove(&tables->files, file);
	}
	for (size_t i = count == tables->files.len ? 0 : tables->pages.len; i--;) {
		struct page *page = table_at(&tables->pages, i);

		if (!table_find(&tables->files, &page->key.file_id))
			drop_page(tables, page);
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
	free(tables);
}

void unwind_tables_trim(struct unwind_tables *tables)
{
	drop_files(tables, true);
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

/* A blank continues the row before it. */
static void encode_rows(const uint16_t *ids, uint16_t fallback, struct page *page)
{
	AUTO_ARRAY ARRAY(struct unwind_row) rows = { 0 };
	uint16_t current = CANVAS_BLANK;

	for (size_t offset = 0; ids && offset < UNWIND_PAGE_SIZE;
	     offset = canvas_run_end(ids, offset, UNWIND_PAGE_SIZE)) {
		if (ids[offset] == current || ids[offset] == CANVAS_BLANK)
			continue;
		current = ids[offset];
		array_push(&rows, (struct unwind_row){ .offset = offset, .rule = current });
	}
	if (!rows.len)
		array_push(&rows, (struct unwind_row){ .rule = fallback });
	rows.items[0].offset = 0;
	page->rows = xmemdup(rows.items, rows.len * sizeof(*rows.items));
	page->count = rows.len;
}

/* Otherwise it is a program that we cannot read, and most of those keep no frame pointer. */
static bool holds_generated_code(const struct binary *binary)
{
	const char *path = binary_path(binary);
	char magic[SELFMAG];

	if (binary_read(binary, 0, magic, sizeof(magic)))
		return memcmp(magic, ELFMAG, SELFMAG) != 0;
	/* A JIT's shared memory changes too often to be read. */
	return strstr(path, "memfd:") || text_starts_with(path, "/dev/") ||
	       text_starts_with(path, "/SYSV");
}

static struct page *build_page(struct unwind_tables *tables, struct binary *binary,
			       const struct page_key *key)
{
	struct file *file = table_insert(&tables->files, &key->file_id, NULL);
	struct page *page = table_insert(&tables->pages, key, NULL);
	AUTO_FREE uint16_t *ids = NULL;

	if (!file->binary)
		file->binary = binary_ref(binary);
	if (!file->source)
		file->source = unwind_source_create(binary, &tables->debug_search);
	if (file->source) {
		ids = xmalloc(UNWIND_PAGE_SIZE * sizeof(*ids));
		unwind_source_paint(file->source, key->number, &tables->rules, &file->rules_added,
				    ids);
		tables->stats.bytes -= file->bytes;
		file->bytes = unwind_source_memory(file->source);
		tables->stats.bytes += file->bytes;
	}
	encode_rows(ids,
		    file->source || !holds_generated_code(binary) ? RULE_ID_NO_FRAME
								  : RULE_ID_FRAME_POINTER,
		    page);
	tables->stats.bytes += page_bytes(page);
	tables->stats.pages_built++;
	file->last_use = page->last_use = tables->clock;
	while (tables->stats.bytes > tables->budget && evict_one(tables))
		;
	return table_find(&tables->pages, key);
}

struct unwind_page unwind_tables_page(struct unwind_tables *tables, struct binary *binary,
				      uint32_t number)
{
	struct page_key key = { binary_id(binary), number };
	struct page *page = table_find(&tables->pages, &key);

	tables->clock++;
	if (!page)
		page = build_page(tables, binary, &key);
	page->last_use = tables->clock;
	return (struct unwind_page){ page->rows, page->count };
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
