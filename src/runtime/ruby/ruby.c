/* Ruby's row in the table of runtimes. docs/ruby.md says how its stacks are read. */
#include <string.h>

#include "base/text.h"
#include "base/writer.h"
#include "runtime/function_names.h"
#include "runtime/ruby/contract.h"
#include "runtime/ruby/eval_loop.h"
#include "runtime/ruby/interpreter.h"

static enum attach_result attach(struct runtime_attachment *attachment)
{
	attachment->process.base = attachment->bias + attachment->build.code_address;
	*RUNTIME_OWN(struct ruby_process, &attachment->process) =
		*RUNTIME_OWN(struct ruby_process, &attachment->build);
	/* A program can turn the JIT on at any time, as Rails does once it has started. */
	attachment->claims.anonymous = true;
	return ATTACH_DONE;
}

/* The method's name within a label such as `block (2 levels) in area`. */
static const char *method_in_label(const char *label)
{
	for (const char *next; (next = strstr(label, " in "));)
		label = next + strlen(" in ");
	return label;
}

/* The caller frees it. */
static char *plain_file(const char *path)
{
	/* That is `(eval)`, or from 3.3 `(eval at FILE:LINE)`. */
	if (text_starts_with(path, "(eval"))
		return xstrdup("<eval>");
	/* RubyGems loads its `require` as `<internal:FILE>`, to keep it out of warnings. */
	if (text_starts_with(path, "<internal:/") && text_ends_with(path, ">"))
		return xstrndup(strchr(path, '/'), strlen(strchr(path, '/')) - 1);
	return xstrdup(path);
}

static void name_frame(struct name_store *store, uint64_t word, uint64_t second,
		       struct frames *frames)
{
	AUTO(writer_deinit) struct writer name = { 0 };
	struct function_names found;
	const char *owner, *label, *method;
	AUTO_FREE char *file = NULL;

	(void)second;
	if (word == RUBY_COMPILED_CODE) {
		frames_add(frames, RUBY_COMPILED_NAME, FRAME_JIT);
		return;
	}
	if (!function_find(store, RUNTIME_ruby, word, &found) || !*found.texts[FUNCTION_NAME])
		return;
	owner = found.texts[FUNCTION_OWNER];
	label = found.texts[FUNCTION_NAME];
	file = plain_file(found.texts[FUNCTION_FILE]);
	/* Ruby gives a file's top level no line. */
	if (!found.start_line && (!strcmp(label, "<main>") || !strcmp(label, "<top (required)>")))
		found.start_line = 1;
	method = method_in_label(label);
	writer_bytes(&name, label, method - label);
	/* From 3.4, a string that is run has this label. Before, it had its caller's. */
	if (strcmp(method, "<compiled>") == 0) {
		method = "<eval>";
		owner = "";
	}
	/* A class within an anonymous one is named by an address, which differs at each run. */
	if (*owner && *owner != '#') {
		writer_string(&name, owner);
		writer_char(&name, found.kind == RUBY_FRAME_SINGLETON ? '.' : '#');
	}
	writer_string(&name, method);
	if (*file)
		function_add_frame(frames, &found, writer_text(&name), file, FRAME_RUBY);
	else
		frames_add(frames, writer_text(&name), FRAME_RUBY);
}

const struct runtime ruby_runtime = {
	.title = "Ruby",
	.option = "ruby",
	.frames_outlast_eval = true,
	.probe = ruby_probe,
	.attach = attach,
	.learn = function_learn,
	.name_frame = name_frame,
	.role = ruby_role,
};
