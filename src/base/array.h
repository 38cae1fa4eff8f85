/* A growable array. All zeros is an empty one. The macros evaluate `array` more than once. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"

#define ARRAY(type)          \
	struct {             \
		type *items; \
		size_t len;  \
		size_t cap;  \
	}

/* Makes room for `count` items in all. */
#define array_reserve(array, count)                                          \
	((array)->items = array_grow((array)->items, &(array)->cap, (count), \
				     sizeof(__typeof__(*(array)->items))))

/* The item must not be read from the same array, which may move. */
#define array_push(array, ...) \
	(array_reserve(array, (array)->len + 1), (array)->items[(array)->len++] = (__VA_ARGS__))

#define array_for_each(item, array)                              \
	for (__typeof__(&*(array)->items) item = (array)->items; \
	     item && item < (array)->items + (array)->len; item++)

#define array_sort(array, compare)                                              \
	((array)->len > 1 ? qsort((array)->items, (array)->len,                 \
				  sizeof(__typeof__(*(array)->items)), compare) \
			  : (void)0)

#define array_deinit(array) \
	(free((array)->items), (array)->items = NULL, (array)->len = (array)->cap = 0)

/* A scope guard for a local array: `AUTO_ARRAY ARRAY(int) ids = { 0 };` */
#define AUTO_ARRAY __attribute__((cleanup(array_cleanup)))

static inline void array_cleanup(void *array)
{
	free(*(void **)array);
}

static inline void *array_grow(void *items, size_t *cap, size_t count, size_t item_size)
{
	if (items && count <= *cap)
		return items;
	*cap = MAX(MAX(count, *cap * 2), 4);
	return xreallocarray(items, *cap, item_size);
}
