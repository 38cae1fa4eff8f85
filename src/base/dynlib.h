/*
 * Loads an optional library when it is first needed, so that it costs other runs nothing:
 *
 *	struct curl_api { DYNLIB_POINTER(curl_easy_init); } api;
 *	const struct dynlib_symbol symbols[] = { DYNLIB_SYMBOL(&api, curl_easy_init) };
 *	dynlib_load("libcurl.so.4", symbols, ARRAY_SIZE(symbols), err);
 *
 * A static build links the library, and the same code takes the functions' addresses.
 */
#pragma once

#include "base/error.h"

struct dynlib_symbol {
	const char *name;
	void *pointer; /* where to store the address */
	void *linked;  /* the address in a static build */
};

#define DYNLIB_POINTER(function) __typeof__(function) *function

#ifdef STATIC_BUILD
#define DYNLIB_SYMBOL(api, function)                            \
	{                                                       \
#function, &(api)->function, (void *)(function) \
	}
#else
#define DYNLIB_SYMBOL(api, function)              \
	{                                         \
#function, &(api)->function, NULL \
	}
#endif

/* The library stays loaded. */
int dynlib_load(const char *soname, const struct dynlib_symbol *symbols, size_t count,
		struct error *err);
