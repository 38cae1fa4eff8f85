#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *text)
{
	size_t used = strlen(err->message);
	size_t length = strnlen(text, sizeof(err->message) - used - 1);

	memcpy(err->message + used, text, length);
	err->message[used + length] = '\0';
}

PRINTF_LIKE(2, 0) static void append_format(struct error *err, const char *format, va_list args)
{
	size_t used = strlen(err->message);

	vsnprintf(err->message + used, sizeof(err->message) - used, format, args);
}

/* "TEXT", or "TEXT: CAUSE". The arguments and `cause` may point into the old message. */
PRINTF_LIKE(4, 0)
static void replace(struct error *err, int code, const char *cause, const char *format,
		    va_list args)
{
	struct error fresh = { .code = code };

	append_format(&fresh, format, args);
	if (cause) {
		append(&fresh, ": ");
		append(&fresh, cause);
	}
	*err = fresh;
}

int error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (err)
		replace(err, 0, NULL, format, args);
	va_end(args);
	return -1;
}

int error_errno(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (err)
		replace(err, code, strerror(code), format, args);
	va_end(args);
	return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (err)
		replace(err, err->code, err->message, format, args);
	va_end(args);
	return -1;
}

int error_hint(struct error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return -1;
	append(err, "; ");
	va_start(args, format);
	append_format(err, format, args);
	va_end(args);
	return -1;
}
