/*
 * A function that can fail takes a `struct error *` last, and returns -1 or NULL after filling
 * it. The message is one line for the user: the cause and, where there is one, the fix.
 */
#pragma once

#include "base/macros.h"

struct error {
	int code; /* an errno value, or 0 */
	char message[1024];
};

/* All return -1, and accept a NULL `err` from callers that do not want the reason. */
int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* "MESSAGE: strerror(code)" */
int error_errno(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "CONTEXT: " before the message already in `err`. */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "; FIX" after the message already in `err`. */
int error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
