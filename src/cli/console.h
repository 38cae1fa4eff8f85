/* Standard error: messages, and a progress line that they do not garble. Safe from any thread. */
#pragma once

#include <stdbool.h>

#include "base/log.h"

struct log console_log(enum log_level level);
/* "bpfflame: LINE", with a stranger's bytes made harmless. */
void console_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* Only a terminal does. */
bool console_shows_progress(void);
/* Replaces the progress line, if there can be one. NULL clears it. */
void console_progress(const char *line);

/* The width of the terminal on `fd`: COLUMNS if that is set, and `fallback` off a terminal. */
unsigned console_width(int fd, unsigned fallback);
