/*
 * Allocation that does not return on failure. A size that comes from a stranger's file must be
 * checked against a limit before it gets here.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

typedef void alloc_failure_handler(void);
/* Running out of memory aborts, unless `handler` exits first. Returns the handler before it. */
alloc_failure_handler *alloc_set_failure_handler(alloc_failure_handler *handler);
/* For callers whose library could not allocate. */
__attribute__((noreturn)) void alloc_fail(void);

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *pointer, size_t count, size_t size);
ALLOCATES void *xmemdup(const void *data, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xstrndup(const char *text, size_t length);
ALLOCATES char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);
ALLOCATES char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
