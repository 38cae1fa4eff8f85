#include "annotate/source_file.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

enum {
	MAX_FILE_SIZE = 32 << 20,
	MAX_LINE_SIZE = 1000,
	TAB_WIDTH = 8,
	/*
	 * How far a function's ends are sought, and how many lines are shown if they are not found.
	 */
	MAX_REACH = 200,
	CONTEXT_LINES = 3,
};

int source_file_read(struct source_file *file, int fd, struct error *err)
{
	size_t size;

	/* The files of /proc, which would tell about this process, state no size. */
	if (fstat(fd, &file->status) < 0 || !file->status.st_size)
		return error_set(err, "is empty");
	file->text = file_read_fd(fd, MAX_FILE_SIZE, &size);
	if (!file->text)
		return error_errno(err, errno, "cannot be read");
	if (strlen(file->text) != size)
		return error_set(err, "is not text");
	for (char *rest = file->text; rest && *rest;)
		array_push(&file->lines, text_take_line(&rest));
	return 0;
}

void source_file_deinit(struct source_file *file)
{
	free(file->text);
	array_deinit(&file->lines);
}

static const char *line_at(const struct source_file *file, uint32_t number)
{
	return number && number <= file->lines.len ? file->lines.items[number - 1] : "";
}

char *source_file_line(const struct source_file *file, uint32_t number)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	AUTO_FREE char *line = xstrndup(line_at(file, number), MAX_LINE_SIZE);

	for (char *rest = line; rest;) {
		const char *part = strsep(&rest, "\t");

		text_write_clean(&out, part, strlen(part));
		if (rest)
			writer_printf(&out, "%*s", (int)(TAB_WIDTH - out.len % TAB_WIDTH), "");
	}
	return xstrdup(writer_text(&out));
}

static size_t indent_of(const char *line)
{
	return strspn(line, " \t");
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool has_word(const char *line, const char *word)
{
	for (const char *at = line; (at = strstr(at, word)); at++) {
		if ((at == line || !is_word_character(at[-1])) &&
		    !is_word_character(at[strlen(word)]))
			return true;
	}
	return false;
}

/*
 * The nearest line above that is indented less and has the last word of the function's name. The
 * line `below` comes second, since a line that calls the function has that word too.
 */
static uint32_t find_start(const struct source_file *file, uint32_t below, const char *name)
{
	const char *word = name + strlen(name);
	size_t indent = indent_of(line_at(file, below));

	while (word > name && is_word_character(word[-1]))
		word--;
	if (!*word)
		return 0;
	for (uint32_t number = below; number && below - number < MAX_REACH; number--) {
		const char *line = line_at(file, number);

		if (indent_of(line) < indent && has_word(line, word))
			return number;
	}
	return has_word(line_at(file, below), word) ? below : 0;
}

static bool is_label(const char *text)
{
	while (is_word_character(*text))
		text++;
	return strcmp(text, ":") == 0;
}

/* The function ends with its closing mark, or before the next line that is indented no further. */
static uint32_t find_end(const struct source_file *file, uint32_t start, uint32_t above)
{
	size_t indent = indent_of(line_at(file, start));
	uint32_t last = above;

	for (uint32_t number = MAX(above, start + 1); number - above < MAX_REACH; number++) {
		const char *line = line_at(file, number), *text = line + indent_of(line);

		if (!*text || (*text == '#' && text == line))
			continue;
		if (indent_of(line) <= indent && (*text == '}' || strcmp(text, "end") == 0))
			return number;
		if (indent_of(line) <= indent && number > above && *text != '{' && !is_label(text))
			break;
		last = number;
	}
	return last;
}

struct line_range source_file_widen(const struct source_file *file, struct line_range sampled,
				    uint32_t start, bool starts_in_body, const char *name)
{
	struct line_range range = { sampled.first - MIN(sampled.first - 1, CONTEXT_LINES),
				    MIN((uint64_t)sampled.last + CONTEXT_LINES, file->lines.len) };

	if (!start || start > sampled.first) {
		start = find_start(file, sampled.first, name);
	} else if (starts_in_body) {
		range.first = MIN(range.first, MAX(start, 2) - 1);
		start = find_start(file, start, name);
	}
	if (start && sampled.last <= file->lines.len)
		range = (struct line_range){ start, find_end(file, start, sampled.last) };
	range.last = MAX(range.last, sampled.last);
	return range;
}
