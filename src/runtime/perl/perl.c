/* Perl's row in the table of runtimes. docs/perl.md says how its stacks are read. */
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "elf/exports.h"
#include "elf/symtab.h"
#include "runtime/function_names.h"
#include "runtime/globals.h"
#include "runtime/perl/contract.h"
#include "runtime/perl/start_line.h"

#define RUN_LOOP "Perl_runops_standard"

static const struct known_layout {
	uint16_t machine; /* 0 for any */
	struct perl_layout layout;
} known_layouts[] = {
#include "runtime/perl/layouts.inc"
};

static bool read_byte(const struct elf_layout *file, const char *symbol, uint8_t *value)
{
	uint64_t address;

	return elf_find_symbol(file, symbol, &address, NULL) &&
	       elf_read_address(file, address, value, 1);
}

static bool find_layout(const struct elf_layout *file, unsigned minor, bool threaded,
			struct perl_layout *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_layouts); i++) {
		const struct known_layout *known = &known_layouts[i];

		if (known->layout.minor == minor && known->layout.threaded == threaded &&
		    (!known->machine || known->machine == file->machine)) {
			*layout = known->layout;
			return true;
		}
	}
	return false;
}

/* Returns what is in the way, or NULL. */
static const char *describe_build(const struct elf_layout *file, unsigned minor, uint64_t base,
				  struct perl_process *perl)
{
	bool threaded = runtime_find_variable(file, "PL_thr_key", base, &perl->thread_key);

	if (file->word_size != 8)
		return "it is a 32-bit build";
	if (!find_layout(file, minor, threaded, &perl->layout))
		return "bpfflame knows the stable versions from 5.32 to 5.44";
	perl->statement_type = perl_find_statement_type(file);
	if (threaded)
		return runtime_find_variable(file, "PL_curinterp", base, &perl->first_interpreter)
			       ? NULL
			       : "it hides the symbol PL_curinterp";
	if (!runtime_find_variable(file, "PL_op", base, &perl->op) ||
	    !runtime_find_variable(file, "PL_curcop", base, &perl->statement) ||
	    !runtime_find_variable(file, "PL_curstackinfo", base, &perl->stack) ||
	    !runtime_find_variable(file, "PL_top_env", base, &perl->jump))
		return "it was built with multiplicity but without threads";
	return NULL;
}

static bool probe(const struct elf_layout *file, struct runtime_build *build)
{
	uint8_t minor = 0, patch = 0;

	/* A build that cannot load modules exports nothing. */
	if ((!strstr(text_basename(binary_path(file->binary)), "perl") &&
	     !elf_may_export(file, RUN_LOOP)) ||
	    !elf_find_symbol(file, RUN_LOOP, &build->code_address, NULL))
		return false;
	if (read_byte(file, "PL_version", &minor) && read_byte(file, "PL_subversion", &patch))
		snprintf(build->version, sizeof(build->version), "5.%u.%u", minor, patch);
	build->problem = describe_build(file, minor, build->code_address,
					RUNTIME_OWN(struct perl_process, build));
	return true;
}

/* A program that embeds Perl may destroy its interpreter, and make another in the same memory. */
static bool is_standalone(pid_t pid)
{
	char link[32], path[PATH_MAX] = "";
	const char *name;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return false;
	name = text_basename(path);
	return strcmp(name, "perl") == 0 || text_starts_with(name, "perl5.");
}

static enum attach_result attach(struct runtime_attachment *attachment)
{
	struct perl_process *perl = RUNTIME_OWN(struct perl_process, &attachment->process);

	attachment->process.base = attachment->bias + attachment->build.code_address;
	*perl = *RUNTIME_OWN(struct perl_process, &attachment->build);
	perl->is_standalone = is_standalone(attachment->memory.pid);
	return ATTACH_DONE;
}

/* Perl keeps a name in Latin-1 where it can, and says so in the byte after its NUL. */
static void write_key(struct writer *out, const char *text, size_t size)
{
	const size_t length = strlen(text);
	const bool is_utf8 = size != length + 2 || (text[length + 1] & PERL_HVhek_UTF8);

	for (size_t i = 0; i < length; i++) {
		char bytes[4] = { text[i] };

		writer_bytes(out, bytes, is_utf8 ? 1 : text_encode((uint8_t)text[i], bytes));
	}
}

static void name_frame(struct name_store *store, uint64_t word, uint64_t second,
		       struct frames *frames)
{
	static const char *const nameless[PERL_FRAME_KINDS] = {
		[PERL_FRAME_SUB] = "",
		[PERL_FRAME_MAIN] = "<main>",
		[PERL_FRAME_FILE] = "<require>",
		[PERL_FRAME_EVAL] = "<eval>",
		[PERL_FRAME_SORT] = "<sort block>",
	};
	AUTO(writer_deinit) struct writer name = { 0 };
	struct function_names found;
	const char *file;

	(void)second;
	if (!function_find(store, RUNTIME_perl, word, &found) || found.kind >= PERL_FRAME_KINDS)
		return;
	if (found.kind == PERL_FRAME_MAIN || found.kind == PERL_FRAME_FILE)
		found.start_line = 1;
	write_key(&name, found.texts[FUNCTION_OWNER], found.sizes[FUNCTION_OWNER]);
	writer_string(&name, name.len ? "::" : nameless[found.kind]);
	write_key(&name, found.texts[FUNCTION_NAME], found.sizes[FUNCTION_NAME]);
	/* Each string that is run gets a new number, which would make each a new function. */
	file = text_starts_with(found.texts[FUNCTION_FILE], "(eval ") ? "<eval>"
								      : found.texts[FUNCTION_FILE];
	if (name.len)
		function_add_frame(frames, &found, writer_text(&name), file, FRAME_PERL);
}

static enum splice_role role(const struct native_frame *frame)
{
	bool is_loop = frame->function && (strcmp(frame->function, RUN_LOOP) == 0 ||
					   strcmp(frame->function, "Perl_runops_debug") == 0);

	return is_loop ? ROLE_EVAL : ROLE_NONE;
}

const struct runtime perl_runtime = {
	.title = "Perl",
	.option = "perl",
	.frames_outlast_eval = true,
	.probe = probe,
	.attach = attach,
	.learn = perl_learn,
	.name_frame = name_frame,
	.role = role,
};
