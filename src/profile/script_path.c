#include "profile/script_path.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static bool is_url(const char *name)
{
	const size_t scheme = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+-.");

	return scheme && text_starts_with(name + scheme, "://");
}

/* The byte that a %XX at the start of `text` stands for, or 0. */
static char escaped_byte(const char *text)
{
	if (text[0] != '%' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return 0;
	return (char)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
}

char *script_path(const char *name)
{
	char *path, *to;

	/* Such a URL holds the source itself. */
	if (text_starts_with(name, "data:"))
		return xstrdup("<eval>");
	if (!is_url(name))
		return xstrdup(name);
	if (text_starts_with(name, "file://"))
		name += strlen("file://");
	path = to = xstrndup(name, strcspn(name, "?#"));
	for (const char *from = path; *from; to++) {
		const char byte = escaped_byte(from);

		*to = (char)(byte ?: *from);
		from += byte ? strlen("%XX") : 1;
	}
	/* A page such as http://host/docs/ is known by its last part. */
	while (to > path && to[-1] == '/')
		to--;
	*to = '\0';
	return path;
}
