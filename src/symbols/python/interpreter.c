#include "symbols/python/interpreter.h"

#include <elf.h>
#include <stdio.h>

#include "base/text.h"
#include "symbols/python/layout.h"

/* The eval loop and the built-in types alone are larger. */
#define SMALLEST_INTERPRETER (1 << 20)
/* Every version exports it. */
#define ANY_VERSION_SYMBOL "PyEval_EvalCode"

/* PY_VERSION_HEX, taken apart. */
struct version {
	unsigned major;
	unsigned minor;
	int micro; /* -1 where the file does not tell */
	bool before_candidate;
};

bool python_may_fit_in(const struct binary *binary)
{
	return binary_size(binary) >= SMALLEST_INTERPRETER;
}

/* Asks the Bloom filter at the start of a GNU hash table, as the dynamic linker does. */
static bool may_export(const struct elf_layout *layout, const struct elf_section *hashes,
		       const char *name)
{
	struct {
		uint32_t buckets, first_symbol, words, shift;
	} header;
	const unsigned bits = layout->word_size * 8;
	uint64_t word = 0, offset;
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	if (!binary_read(layout->binary, hashes->offset, &header, sizeof(header)) ||
	    !header.words || header.shift >= 32)
		return false;
	offset = sizeof(header) + (uint64_t)(hash / bits % header.words) * layout->word_size;
	return binary_read(layout->binary, hashes->offset + offset, &word, layout->word_size) &&
	       (word >> hash % bits & word >> (hash >> header.shift) % bits & 1);
}

bool python_may_be_in(const struct elf_layout *layout)
{
	const char *name = text_basename(binary_path(layout->binary));
	const struct elf_section *hashes = elf_find_section(layout, ".gnu.hash");

	/* A fully static interpreter exports nothing. */
	if (text_starts_with(name, "python") || text_starts_with(name, "libpython") ||
	    elf_find_section(layout, ".PyRuntime"))
		return true;
	if (hashes)
		return may_export(layout, hashes, ANY_VERSION_SYMBOL);
	return elf_find_section(layout, ".hash") || !layout->sections.len;
}

static bool defines(const struct elf_layout *layout, const char *name)
{
	uint64_t address;

	return elf_find_symbol(layout, name, &address, NULL);
}

/* Before 3.11 no symbol holds the version, but each version exports functions that are new. */
static struct version find_version(const struct elf_layout *layout)
{
	static const struct {
		unsigned minor;
		const char *symbol;
	} additions[] = {
		{ 11, "PyFrame_GetLasti" },
		{ 10, "Py_NewRef" },
		{ 9, "PyFrame_GetCode" },
		{ 8, "PyCode_NewWithPosOnlyArgs" },
	};
	uint64_t address;
	uint32_t hex;

	if (elf_find_symbol(layout, "Py_Version", &address, NULL) &&
	    elf_read_address(layout, address, &hex, sizeof(hex)))
		return (struct version){ hex >> 24, hex >> 16 & 0xff, (int)(hex >> 8 & 0xff),
					 (hex & 0xf0) < 0xc0 };
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (defines(layout, additions[i].symbol))
			return (struct version){ 3, additions[i].minor, -1, false };
	return (struct version){ 0 };
}

static void name_version(struct python_interpreter *interpreter, struct version version,
			 bool free_threaded)
{
	char *text = interpreter->version;
	const size_t size = sizeof(interpreter->version);

	if (!version.major)
		snprintf(text, size, "older than 3.%d", PYTHON_OLDEST_MINOR);
	else if (version.micro < 0)
		snprintf(text, size, "%u.%u", version.major, version.minor);
	else
		snprintf(text, size, "%u.%u.%d%s", version.major, version.minor, version.micro,
			 free_threaded ? " free-threaded" : "");
}

/* Returns what is in the way, or NULL. */
static const char *find_layout(const struct elf_layout *layout, struct version version,
			       struct python_interpreter *interpreter, bool *free_threaded)
{
	uint8_t table[PYTHON_TABLE_SIZE] = { 0 };
	uint64_t eval, runtime;

	_Static_assert(PYTHON_OLDEST_MINOR == 8 && PYTHON_NEWEST_MINOR == 15, "see the message");
	if (version.major != 3 || version.minor < PYTHON_OLDEST_MINOR ||
	    version.minor > PYTHON_NEWEST_MINOR)
		return "bpfflame knows versions 3.8 to 3.15";
	if (version.before_candidate)
		return "the structures of an alpha or beta release are not final";
	if (layout->word_size != 8)
		return "it is a 32-bit build";
	/* Py_TRACE_REFS puts two pointers before every object's header. */
	if (version.minor < PYTHON_FIRST_MINOR_WITH_TABLE &&
	    defines(layout, "PyModule_Create2TraceRefs"))
		return "it was built --with-trace-refs";
	if (!elf_find_symbol(layout, PYTHON_EVAL_SYMBOL, &eval, NULL) ||
	    !elf_find_symbol(layout, "_PyRuntime", &runtime, NULL) ||
	    !elf_address_to_offset(layout, eval, &interpreter->eval_offset))
		return "it hides the symbols _PyRuntime and " PYTHON_EVAL_SYMBOL;
	interpreter->runtime_distance = runtime - eval;
	if ((version.minor >= PYTHON_FIRST_MINOR_WITH_TABLE &&
	     !elf_read_address(layout, runtime, table, sizeof(table))) ||
	    !python_layout_find(version.minor, table, sizeof(table), &interpreter->layout,
				free_threaded))
		return "its table of offsets is not in the form of its version";
	return NULL;
}

struct python_interpreter python_interpreter_identify(struct binary *binary)
{
	AUTO_PTR(elf_layout)
	struct elf_layout *layout = python_may_fit_in(binary) ? elf_layout_create(binary) : NULL;
	struct python_interpreter interpreter = { .support = PYTHON_ABSENT };
	bool free_threaded = false;
	struct version version;

	if (!layout || !python_may_be_in(layout) || !defines(layout, ANY_VERSION_SYMBOL))
		return interpreter;
	version = find_version(layout);
	interpreter.problem = find_layout(layout, version, &interpreter, &free_threaded);
	interpreter.support = interpreter.problem ? PYTHON_UNSUPPORTED : PYTHON_SUPPORTED;
	name_version(&interpreter, version, free_threaded);
	return interpreter;
}

bool python_interpreter_locate(const struct python_interpreter *interpreter, uint64_t start,
			       uint64_t size, uint64_t offset, struct python_process *process)
{
	if (interpreter->support != PYTHON_SUPPORTED || interpreter->eval_offset - offset >= size)
		return false;
	process->runtime =
		start + (interpreter->eval_offset - offset) + interpreter->runtime_distance;
	process->layout = interpreter->layout;
	return true;
}

char *python_interpreter_describe(const struct python_interpreter *interpreter)
{
	if (interpreter->support == PYTHON_SUPPORTED)
		return xasprintf("Python %s: its functions are shown by name",
				 interpreter->version);
	return xasprintf("Python %s shows native frames only: %s", interpreter->version,
			 interpreter->problem);
}
