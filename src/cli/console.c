#include "cli/console.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

#define ERASE_LINE "\r\033[K"

/* Process-wide, as standard error is. */
static atomic_bool progress_shown;

void console_print(const char *format, ...)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (atomic_exchange(&progress_shown, false))
		writer_string(&out, ERASE_LINE);
	writer_string(&out, "bpfflame: ");
	text_write_clean(&out, line, strlen(line));
	writer_char(&out, '\n');
	write_all(STDERR_FILENO, out.data, out.len);
}

static void emit(UNUSED void *context, enum log_level level, const char *line)
{
	console_print("%s%s", level == LOG_LEVEL_WARNING ? "warning: " : "", line);
}

struct log console_log(enum log_level level)
{
	return (struct log){ .emit = emit, .level = level };
}

bool console_shows_progress(void)
{
	return isatty(STDERR_FILENO);
}

void console_progress(const char *line)
{
	AUTO(writer_deinit) struct writer out = { 0 };

	if (!console_shows_progress() || (!atomic_exchange(&progress_shown, line != NULL) && !line))
		return;
	writer_string(&out, ERASE_LINE);
	if (line)
		text_write_clean(&out, line, strnlen(line, console_width(STDERR_FILENO, 80) - 1));
	write_all(STDERR_FILENO, out.data, out.len);
}

unsigned console_width(int fd, unsigned fallback)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	uint64_t width;

	if (columns && units_parse_u64(columns, &width) && width && width <= UINT16_MAX)
		return width;
	return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : fallback;
}
