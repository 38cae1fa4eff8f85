/* How a module tells the user something without printing. The command line supplies the sink. */
#pragma once

#include "base/macros.h"

enum log_level {
	LOG_LEVEL_WARNING, /* the result may be spoiled; shown even under -q */
	LOG_LEVEL_NOTE,	   /* worth knowing; hidden by -q */
	LOG_LEVEL_DEBUG,   /* shown by -v */
};

struct log {
	/* Gets one line with no newline, from any thread. It may hold a stranger's bytes. */
	void (*emit)(void *context, enum log_level level, const char *line);
	void *context;
	enum log_level level; /* the most detailed level that is wanted */
};

/* A NULL `log` discards. */
void log_write(const struct log *log, enum log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

#define log_warning(log, ...) log_write(log, LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_note(log, ...) log_write(log, LOG_LEVEL_NOTE, __VA_ARGS__)
#define log_debug(log, ...) log_write(log, LOG_LEVEL_DEBUG, __VA_ARGS__)
