/* PHP's row in the table of runtimes. docs/php.md says how its stacks are read. */
#include "base/text.h"
#include "runtime/eval_loop.h"
#include "runtime/function_names.h"
#include "runtime/php/build.h"
#include "runtime/php/contract.h"

static enum attach_result attach(struct runtime_attachment *attachment)
{
	attachment->process.base = attachment->bias + attachment->build.code_address;
	*RUNTIME_OWN(struct php_process, &attachment->process) =
		*RUNTIME_OWN(struct php_process, &attachment->build);
	/* Opcache's code is in shared memory. That of PCRE's JIT, which is not ours, is private. */
	attachment->claims.shared = RUNTIME_OWN(struct php_process, &attachment->build)->loop_body;
	return ATTACH_DONE;
}

static const char *file_of(const struct function_names *function)
{
	const char *path = function->texts[FUNCTION_FILE];

	if (function->kind == PHP_FRAME_INTERNAL)
		return "<internal>";
	/* PHP calls it "/srv/app.php(12) : eval()'d code". */
	return text_ends_with(path, "eval()'d code") ? "<eval>" : path;
}

static void name_frame(struct name_store *store, uint64_t word, uint64_t second,
		       struct frames *frames)
{
	static const char *const nameless[PHP_FRAME_KINDS] = {
		[PHP_FRAME_MAIN] = "<main>",
		[PHP_FRAME_FILE] = "<require>",
		[PHP_FRAME_EVAL] = "<eval>",
	};
	AUTO(writer_deinit) struct writer name = { 0 };
	struct function_names found;
	const char *function;

	(void)second;
	if (!function_find(store, RUNTIME_php, word, &found) || found.kind >= PHP_FRAME_KINDS)
		return;
	function = nameless[found.kind] ?: found.texts[FUNCTION_NAME];
	/*
	 * Up to 8.3 the name has the namespace in front, and from 8.4 the closure's place behind.
	 */
	if (strstr(function, "{closure"))
		function = "{closure}";
	/* An anonymous class's name goes on past a NUL, with a number that differs between runs. */
	writer_string(&name, found.texts[FUNCTION_OWNER]);
	writer_string(&name, name.len ? "::" : "");
	writer_string(&name, function);
	if (name.len)
		function_add_frame(frames, &found, writer_text(&name), file_of(&found), FRAME_PHP);
}

static enum splice_role role(const struct native_frame *frame)
{
	static const struct eval_loop loop = { PHP_EVAL_SYMBOL, php_may_be_in };

	return eval_loop_holds(&loop, frame) ? ROLE_EVAL : ROLE_NONE;
}

const struct runtime php_runtime = {
	.title = "PHP",
	.option = "php",
	.frames_outlast_eval = true,
	.probe = php_probe,
	.attach = attach,
	.learn = function_learn,
	.name_frame = name_frame,
	.role = role,
};
