/*
 * Unwind tables, compiled a page at a time as samples land in it, and shared by every process
 * that maps the file. Belongs to one thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/workers.h"
#include "elf/binary.h"
#include "unwind.h"

struct unwind_tables;

struct unwind_page {
	const struct unwind_row *rows; /* at least one */
	size_t count;
};

/* A page that was asked for, and is not there. */
struct unwind_miss {
	struct binary *binary; /* as it was passed in; NULL if nothing was missed */
	uint32_t number;
};

struct unwind_table_stats {
	uint64_t pages_built;
	uint64_t pages_evicted;
	uint64_t bytes; /* held now */
};

/* Past `budget` bytes, the least recently used is dropped, and built again when needed. */
struct unwind_tables *unwind_tables_create(size_t budget);
void unwind_tables_destroy(struct unwind_tables *tables);
DEFINE_AUTO_PTR(unwind_tables, unwind_tables_destroy)

/* Where else to look for a .debug_frame. The folders must outlive the tables. */
void unwind_tables_set_debug_dirs(struct unwind_tables *tables, const char *const *dirs,
				  size_t count);

/*
 * From now on these workers, which are borrowed, build the pages, and unwind_tables_page() never
 * waits. Call unwind_tables_settle() when one of their jobs has ended. Pages may then pile up past
 * the budget, so that a stack's are all there at once: unwind_tables_shrink() ends that.
 */
void unwind_tables_use_workers(struct unwind_tables *tables, struct workers *workers);
void unwind_tables_settle(struct unwind_tables *tables);
void unwind_tables_shrink(struct unwind_tables *tables);

/*
 * The table for file offsets from `number << UNWIND_PAGE_SHIFT` on. It lasts until the next call.
 * A file that is no ELF file is taken for generated code, and gets rule 0.
 *
 * A page that is not built yet, or whose file does not answer, is a miss. Its place is taken by
 * one whose only rule is UNWIND_RULE_UNSUPPORTED, which must not be kept or published.
 */
struct unwind_page unwind_tables_page(struct unwind_tables *tables, struct binary *binary,
				      uint32_t number);
/* Reads a file's code. A remote file's is fetched by the workers, and is a miss until then. */
bool unwind_tables_read(struct unwind_tables *tables, struct binary *binary, uint64_t offset,
			void *to, size_t size);
bool unwind_tables_has_miss(const struct unwind_tables *tables);
/* The first miss since the last call. */
struct unwind_miss unwind_tables_take_miss(struct unwind_tables *tables);
/* Whether work is under way that may end the miss. */
bool unwind_tables_is_coming(const struct unwind_tables *tables, struct unwind_miss miss);
/* The index of the rule for a file offset in the page. */
uint16_t unwind_page_rule(struct unwind_page page, uint64_t offset);
/* The rules that rows refer to. Between trims it only grows, up to UNWIND_MAX_RULES. */
const struct unwind_rule *unwind_tables_rules(const struct unwind_tables *tables, size_t *count);

/*
 * Lets go of retired binaries. Once their rules are many, and take more of the list than is free,
 * the list starts again. It then returns true, and every copy of a page or a rule's index is void.
 */
bool unwind_tables_trim(struct unwind_tables *tables);
struct unwind_table_stats unwind_tables_stats(const struct unwind_tables *tables);
