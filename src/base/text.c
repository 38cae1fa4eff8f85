#include "base/text.h"

static bool is_character(uint32_t code)
{
	return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

size_t text_decode(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t value = bytes[0] & (0x7f >> length);

	*code = bytes[0] < 0x80 ? bytes[0] : TEXT_INVALID;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || !is_character(value))
		return 1;
	*code = value;
	return length;
}

size_t text_encode(uint32_t code, char *out)
{
	size_t length;

	code = is_character(code) ? code : '?';
	length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
	for (size_t i = length - 1; i; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(length == 1 ? code : 0xff00 >> length | code);
	return length;
}

static bool is_printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	/* These reorder the text around them, or end a line in JavaScript. */
	bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return !control && !layout && code != 0xfffe && code != 0xffff && code != TEXT_INVALID;
}

/* The length of the longest prefix that needs no cleaning. */
static size_t clean_prefix(const char *text, size_t size)
{
	size_t at = 0;

	while (at < size) {
		uint32_t code;
		size_t length;

		if (text[at] >= ' ' && text[at] < 0x7f) {
			at++;
			continue;
		}
		length = text_decode(text + at, size - at, &code);
		if (!is_printable(code))
			break;
		at += length;
	}
	return at;
}

bool text_is_clean(const char *text, size_t size)
{
	return clean_prefix(text, size) == size;
}

void text_write_clean(struct writer *out, const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		size_t length = clean_prefix(text + at, size - at);
		uint32_t code;

		writer_bytes(out, text + at, length);
		at += length;
		if (at < size) {
			writer_char(out, '?');
			at += text_decode(text + at, size - at, &code);
		}
	}
}

/* Writes clean text with each character of `special` replaced by its entry in `escapes`. */
static void write_escaped(struct writer *out, const char *text, const char *special,
			  const char *const *escapes)
{
	for (;;) {
		size_t length = strcspn(text, special);

		text_write_clean(out, text, length);
		if (!text[length])
			return;
		writer_string(out, escapes[strchr(special, text[length]) - special]);
		text += length + 1;
	}
}

void text_write_xml(struct writer *out, const char *text)
{
	static const char *const escapes[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&#39;" };

	write_escaped(out, text, "&<>\"'", escapes);
}

void text_write_json(struct writer *out, const char *text)
{
	static const char *const escapes[] = { "\\\"", "\\\\", "\\u003c", "\\u003e", "\\u0026" };

	writer_char(out, '"');
	write_escaped(out, text, "\"\\<>&", escapes);
	writer_char(out, '"');
}

char *text_take_line(char **rest)
{
	static const char mark[] = "\xef\xbb\xbf";
	char *line = strsep(rest, "\n");

	line[strcspn(line, "\r")] = '\0';
	return text_starts_with(line, mark) ? line + strlen(mark) : line;
}
