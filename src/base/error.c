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

int error_set(struct error *err, const char *format, ...)
{
	struct error fresh = { 0 };
	va_list args;

	if (!err)
		return -1;
	va_start(args, format);
	append_format(&fresh, format, args);
	va_end(args);
	*err = fresh;
	return -1;
}

int error_errno(struct error *err, int code, const char *format, ...)
{
	struct error fresh = { .code = code };
	va_list args;

	if (!err)
		return -1;
	va_start(args, format);
	append_format(&fresh, format, args);
	va_end(args);
	append(&fresh, ": ");
	append(&fresh, strerror(code));
	*err = fresh;
	return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
	struct error fresh = { 0 };
	va_list args;

	if (!err)
		return -1;
	va_start(args, format);
	append_format(&fresh, format, args);
	va_end(args);
	append(&fresh, ": ");
	append(&fresh, err->message);
	fresh.code = err->code;
	*err = fresh;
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
