/* Binary search in arrays that are sorted by address. */
#pragma once

#include <stddef.h>

/* How many items of the ARRAY have a `member` of at most `value`. */
#define SEARCH_AFTER(array, member, value)                             \
	({                                                             \
		size_t low_ = 0, high_ = (array)->len;                 \
                                                                       \
		while (low_ < high_) {                                 \
			size_t middle_ = low_ + (high_ - low_) / 2;    \
                                                                       \
			if ((array)->items[middle_].member <= (value)) \
				low_ = middle_ + 1;                    \
			else                                           \
				high_ = middle_;                       \
		}                                                      \
		low_;                                                  \
	})
