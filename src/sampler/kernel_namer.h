/*
 * Has the kernel name its own addresses, one at a time. Printing all of /proc/kallsyms costs it
 * tens of milliseconds, and the list has no sizes. Belongs to one thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

struct kernel_namer;

/* Loads nothing until it is first asked. */
struct kernel_namer *kernel_namer_create(void);
void kernel_namer_destroy(struct kernel_namer *namer);
DEFINE_AUTO_PTR(kernel_namer, kernel_namer_destroy)

/* For a symbolizer's `struct kernel_lookup`, with the namer as context. False before Linux 5.13. */
bool kernel_namer_describe(void *context, uint64_t address, char *text, size_t size);
