/* One file's unwind information, opened as far as its pages have needed it. */
#pragma once

#include "elf/debug_file.h"
#include "unwind/draft.h"

struct unwind_source;

/*
 * NULL unless the binary is an ELF file of an architecture that can be unwound. Borrows `search`.
 */
struct unwind_source *unwind_source_create(struct binary *binary,
					   const struct debug_search *search);
void unwind_source_destroy(struct unwind_source *source);

/*
 * Fills `ids` with the rule for each byte of a page, or DRAFT_BLANK where it does not matter.
 * New rules go into `rules`, and count in `*rules_added`.
 */
void unwind_source_fill(struct unwind_source *source, uint32_t page, struct table *rules,
			size_t *rules_added, uint16_t ids[UNWIND_PAGE_SIZE]);
/* The bytes of memory that it holds between pages. */
size_t unwind_source_memory(const struct unwind_source *source);

/* Whether a mapped file is a JIT's memory. Otherwise it is a program, even if it cannot be read. */
bool unwind_holds_generated_code(const struct binary *binary);
