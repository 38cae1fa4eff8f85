/*
 * Cleanup by scope:
 *
 *	AUTO_FREE char *text = xstrdup(...);
 *	AUTO_CLOSE int fd = open(...);
 *	AUTO(table_deinit) struct table seen = ...;	for init/deinit pairs
 *	AUTO_PTR(profile) struct profile *p = ...;	for create/destroy pairs
 *
 * A guarded variable must be initialized where it is declared.
 */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(cleanup_free)
#define AUTO_CLOSE AUTO(cleanup_close)
#define AUTO_PTR(type) AUTO(type##_cleanup)

/* Enables AUTO_PTR(type). `destroy` must accept NULL. */
#define DEFINE_AUTO_PTR(type, destroy)                        \
	static inline void type##_cleanup(struct type **self) \
	{                                                     \
		destroy(*self);                               \
	}

/* Moves a pointer out of its guard. */
#define TAKE_PTR(pointer)                               \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

/* Moves a descriptor out of its guard. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

/* Keeps errno, so that a failure can be reported after the scope has ended. */
static inline void cleanup_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(take_fd(fd));
	errno = saved;
}
