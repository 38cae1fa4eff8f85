/*
 * The names of the code objects that the BPF programs have seen. One thread may add while another
 * looks up and ages.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

/* Its text is UTF-8 wherever Python's was valid, and lasts until python_store_age(). */
struct python_frame {
	const char *name;
	const char *file;
	uint32_t line; /* 0 unless the word has a position, and the position a line */
};

struct python_store;

struct python_store *python_store_create(void);
void python_store_destroy(struct python_store *store);
DEFINE_AUTO_PTR(python_store, python_store_destroy)

/* Takes either record of include/python.h, and ignores one that is malformed. */
void python_store_add(struct python_store *store, const void *record, size_t size);
bool python_store_find(struct python_store *store, uint64_t word, struct python_frame *frame);

/*
 * Keeps memory flat under programs that make code for ever. If more than `limit` bytes have been
 * added since it last returned true, forgets the code that has not been sent since then. The
 * caller must then have every name that is still in use sent again.
 */
bool python_store_age(struct python_store *store, size_t limit);
