/*
 * The table of functions that every Go program carries, stripped or not, from Go 1.16 on. It is
 * read on demand, through a few small buffers. Addresses are link-time ones.
 */
#pragma once

#include "base/cursor.h"
#include "elf/layout.h"

/* What a table's buffers usually come to. */
#define GOPCLNTAB_MEMORY (192 << 10)

struct gopclntab;

enum go_function_flag {
	GO_FUNCTION_TOP_FRAME = 1 << 0, /* the outermost frame of a stack */
	GO_FUNCTION_WRITES_SP = 1 << 1, /* in a way that sp_table does not describe */
};

struct go_function {
	uint64_t start;
	uint64_t end; /* the next function's start, so padding counts */
	uint32_t name;
	uint32_t unit;
	/* For gopclntab_values(); 0 if there is none. */
	uint32_t sp_table;
	uint32_t file_table;
	uint32_t line_table;
	uint32_t start_line; /* 0 before Go 1.20 */
	uint8_t flags;	     /* Go 1.16 has none */
	/* Its lists of further tables. */
	uint64_t lists_at;
	uint32_t pcdata_count;
	uint8_t funcdata_count;
};

struct go_inlined_call {
	const char *name;    /* lasts as long as a function's name */
	uint64_t call_site;  /* an address whose file and line are the caller's */
	uint32_t start_line; /* of the function that was inlined; 0 before Go 1.20 */
};

/* Steps through a pc-value table: `value` holds from `start` up to `end`. */
struct go_values {
	uint64_t start;
	uint64_t end;
	int32_t value;
	uint8_t quantum;
	bool begun;
	struct cursor cursor;
};

/* NULL unless the file has such a table. The layout must outlive the result. */
struct gopclntab *gopclntab_create(const struct elf_layout *layout);
void gopclntab_destroy(struct gopclntab *table);
DEFINE_AUTO_PTR(gopclntab, gopclntab_destroy)

/* The index of the last function that starts at or before `address`, or else 0. */
size_t gopclntab_search(struct gopclntab *table, uint64_t address);
bool gopclntab_function_at(struct gopclntab *table, size_t index, struct go_function *function);
bool gopclntab_find(struct gopclntab *table, uint64_t address, struct go_function *function);

/* Each returns "" if the table is damaged. The text lasts until the next call to either. */
const char *gopclntab_name(struct gopclntab *table, const struct go_function *function);
const char *gopclntab_file(struct gopclntab *table, const struct go_function *function,
			   uint64_t address);
/* 0 if unknown. Like the file, it is that of the innermost inlined function. */
uint32_t gopclntab_line(struct gopclntab *table, const struct go_function *function,
			uint64_t address);

/* The innermost call that was inlined at `address`. Ask again at its call site for the next. */
bool gopclntab_inlined_call(struct gopclntab *table, const struct go_function *function,
			    uint64_t address, struct go_inlined_call *call);

/* The result lasts until the next call for values, a file or a line. */
struct go_values gopclntab_values(struct gopclntab *table, const struct go_function *function,
				  uint32_t value_table);
bool go_values_next(struct go_values *values);
