#include "runtime/perf_map/jit_name.h"

#include "base/text.h"
#include "profile/script_path.h"
#include "runtime/perf_map/dotnet_name.h"

static const char *after_prefix(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return NULL;
}

/* Cuts a last ":NUMBER" off, and returns the number; 0 if there is none. */
static uint32_t cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return 0;
	*colon = '\0';
	return strtoul(colon + 1, NULL, 10);
}

/* Both a function's name ("get size") and a path may hold spaces. */
static char *find_script(char *text)
{
	return strstr(text, " file:") ?: strstr(text, " /") ?: strrchr(text, ' ');
}

/*
 * "JS:*parse /app/lib.js:12:7". The mark before the name is the tier of the compiler; without it,
 * a function stays one frame as it warms up. The script is kept, as for Python, because short
 * names repeat.
 */
static void add_javascript(struct frames *frames, const char *described)
{
	/* An "o" in front of the mark is for code that replaced a running loop. */
	const char *mark = described +
			   (text_starts_with(described, "o*") || text_starts_with(described, "o+"));
	AUTO_FREE char *text = xstrdup(mark + strspn(mark, "*~^+'"));
	AUTO_FREE char *name = NULL;
	uint32_t last = cut_number(text), line = cut_number(text) ?: last;
	char *space = find_script(text);
	AUTO_FREE char *script = script_path(space ? space + 1 : "");
	const char *function;

	if (space)
		*space = '\0';
	function = *text ? text : FRAME_NAME_ANONYMOUS;
	if (frames->options->lines || !*script)
		name = xstrdup(function);
	else if (*text)
		name = xasprintf("%s (%s)", function, text_basename(script));
	else
		name = xasprintf("%s (%s:%u)", function, text_basename(script), line);
	frames_add(frames, name, FRAME_JAVASCRIPT);
	frames_set_source(frames, script, line);
}

/* The JVM's own map has "int java.lang.String.indexOf(int, int)". */
static char *parse_jvm_method(const char *name)
{
	const char *space = strchr(name, ' '), *parameters = strchr(name, '(');
	size_t length;

	if (!space || !parameters || parameters < space || !text_ends_with(name, ")"))
		return NULL;
	length = parameters - (space + 1);
	if (!memchr(space + 1, '.', length) || memchr(space + 1, ' ', length))
		return NULL;
	return xstrndup(space + 1, length);
}

/* JVMTI agents write "Ljava/lang/String;::indexOf" or "Ljava/lang/String;indexOf(II)I". */
static char *parse_jvmti_method(const char *name)
{
	const char *semicolon = strchr(name, ';'), *method;
	char *text;

	if (name[0] != 'L' || !semicolon || memchr(name, ' ', semicolon - name))
		return NULL;
	method = semicolon + 1 + strspn(semicolon + 1, ":.");
	text = xasprintf("%.*s.%.*s", (int)(semicolon - name - 1), name + 1,
			 (int)strcspn(method, "("), method);
	for (char *slash = text; (slash = strchr(slash, '/'));)
		*slash = '.';
	return text;
}

/* A hidden class has its address in its name: "App$$Lambda$1/0x00007f1c3c000a08.run". */
static void drop_class_address(char *method)
{
	char *address = strstr(method, "/0x") ?: strstr(method, ".0x");
	const char *rest = address ? strchr(address + 1, '.') : NULL;

	if (rest)
		memmove(address, rest, strlen(rest) + 1);
}

void jit_name_add_frame(struct frames *frames, const char *name, enum frame_kind language)
{
	static const char *const v8_functions[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
	};
	static const char *const v8_others[] = {
		"Builtin:", "BytecodeHandler:", "Handler:", "RegExp:", "RegExp.", "Stub:",
	};
	const char *function = after_prefix(name, v8_functions, ARRAY_SIZE(v8_functions));
	AUTO_FREE char *method = function ? NULL : parse_jvm_method(name) ?: parse_jvmti_method(name);
	AUTO_FREE char *managed = function || method ? NULL : dotnet_name_parse(name);

	if (function || after_prefix(name, v8_others, ARRAY_SIZE(v8_others)))
		language = FRAME_JAVASCRIPT;
	else if (method)
		language = FRAME_JAVA;

	if (frames->options->no_demangle) {
		frames_add(frames, name, language);
	} else if (function) {
		add_javascript(frames, function);
	} else if (method && language == FRAME_JAVA) {
		drop_class_address(method);
		frames_add(frames, method, language);
	} else if (managed) {
		frames_add(frames, managed, language);
	} else {
		frames_add_symbol(frames, name, language);
	}
}
