#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Process-wide, as the heap is. */
static void (*failure_handler)(void);

alloc_failure_handler *alloc_set_failure_handler(alloc_failure_handler *handler)
{
	alloc_failure_handler *previous = failure_handler;

	failure_handler = handler;
	return previous;
}

void alloc_fail(void)
{
	if (failure_handler)
		failure_handler();
	abort();
}

static void *checked(void *pointer)
{
	if (!pointer)
		alloc_fail();
	return pointer;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *pointer, size_t count, size_t size)
{
	return checked(reallocarray(pointer, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		alloc_fail();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}
