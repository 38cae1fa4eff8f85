#include "symbols/kallsyms.h"

#include <stdio.h>

#include "base/cpu_account.h"
#include "base/intern.h"
#include "base/text.h"
#include "elf/search.h"
#include "symbols/lines.h"

enum {
	MAX_TEXT_SIZE = 256 << 20,
	/* No module's function is longer, so what lies further past a symbol is something else. */
	MAX_MODULE_FUNCTION_SIZE = 128 << 10,
	/* Older x86 kernels list several hundred per-CPU variables before their code. */
	TEXT_START_USUALLY_WITHIN = 1 << 10,
	TEXT_START_WITHIN = 128 << 10,
	BPF_TAG_DIGITS = 16,
	POOR_RANK = 1,
	LINES_AT_A_TIME = 4096,
};

struct entry {
	uint64_t address;
	uint32_t name; /* into `names`; 0 marks a place where a function ends and none starts */
	uint32_t module : 24;
	uint32_t rank : 8; /* among aliases, the highest is shown */
};

struct kallsyms {
	ARRAY(struct entry) entries;
	ARRAY(char) names;
	uint32_t last_name;
	struct intern modules;
	uint64_t text_start;
	uint64_t text_end;
	bool unsorted;
	FILE *unread;	 /* while only a part has been read */
	size_t filtered; /* the entries that keep_aliased() has already chosen */
};

struct line {
	uint64_t address;
	char type;
	char *name;
	char *module;
};

/* "ffffffffc0a01000 t name\t[module]" */
static bool parse_line(char *text, struct line *line)
{
	char *end;

	if (!lines_take_hex(&text, &line->address) || !text[0] || text[1] != ' ')
		return false;
	line->type = text[0];
	line->name = text + 2;
	end = line->name + strcspn(line->name, " \t");
	line->module = strchr(end, '[');
	if (line->module) {
		line->module++;
		line->module[strcspn(line->module, "]")] = '\0';
	}
	*end = '\0';
	return line->address && *line->name;
}

static bool names_a_function(const struct line *line)
{
	return ((line->type | 0x20) == 't' || (line->type | 0x20) == 'w') && line->name[0] != '$' &&
	       line->name[0] != '.' && strcmp(line->name, "_etext") != 0;
}

const char *kallsyms_function_of(const char *name)
{
	bool is_preamble = text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_");

	return is_preamble ? name + strlen("__pfx_") : name;
}

bool kallsyms_is_bpf_program(const char *name)
{
	return text_starts_with(name, "bpf_prog_") &&
	       strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == BPF_TAG_DIGITS;
}

bool kallsyms_may_be_poor_alias(const char *name)
{
	/*
	 * The linker's marks for the bounds of sections share addresses with real functions, and
	 * the 32-bit entry of a system call without arguments is also the 64-bit one.
	 */
	return name[0] == '_' &&
	       (text_ends_with(name, "text_start") || text_ends_with(name, "text_end") ||
		text_starts_with(name, "__start_") || !strcmp(name, "_stext") ||
		!strcmp(name, "_text") || text_starts_with(name, "__ia32_sys_"));
}

static unsigned alias_rank(const char *name, char type)
{
	size_t underscores = strspn(name, "_");

	if (kallsyms_may_be_poor_alias(name))
		return POOR_RANK;
	return 16 + ((type | 0x20) == 't') * 16 + (4 - MIN(underscores, 4)) * 2 + (type == 'T');
}

/* A function follows its preamble, with which it shares a name. */
static uint32_t store_name(struct kallsyms *symbols, const char *name)
{
	size_t size = strlen(name) + 1;

	if (strcmp(symbols->names.items + symbols->last_name, name) != 0) {
		symbols->last_name = symbols->names.len;
		array_reserve(&symbols->names, symbols->names.len + size);
		memcpy(symbols->names.items + symbols->names.len, name, size);
		symbols->names.len += size;
	}
	return symbols->last_name;
}

static void add_line(void *context, char *text)
{
	struct kallsyms *symbols = context;
	struct entry entry = { 0 };
	struct line line;

	if (!parse_line(text, &line))
		return;
	if (!line.module && !strcmp(line.name, "_stext"))
		symbols->text_start = line.address;
	if (!line.module && !strcmp(line.name, "_etext"))
		symbols->text_end = line.address;
	if (!line.module && symbols->text_end && line.address > symbols->text_end)
		return;
	entry.address = line.address;
	if (names_a_function(&line)) {
		const char *name = kallsyms_function_of(line.name);

		entry.name = store_name(symbols, name);
		entry.module = line.module ? intern_string(&symbols->modules, line.module) : 0;
		entry.rank = alias_rank(name, line.type);
	}
	if (symbols->entries.len &&
	    entry.address < symbols->entries.items[symbols->entries.len - 1].address)
		symbols->unsorted = true;
	array_push(&symbols->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->address, ((const struct entry *)b)->address);
}

/* Keeps the best entry at each address, and the first of each run of end marks. */
static void drop_redundant(struct kallsyms *symbols)
{
	struct entry *entries = symbols->entries.items;
	size_t kept = 1;

	for (size_t i = 1; i < symbols->entries.len; i++) {
		struct entry *last = &entries[kept - 1];

		if (entries[i].address != last->address) {
			if (entries[i].name || last->name)
				entries[kept++] = entries[i];
		} else if (entries[i].rank > last->rank) {
			*last = entries[i];
		}
	}
	symbols->entries.items = xreallocarray(entries, kept, sizeof(*entries));
	symbols->entries.len = symbols->entries.cap = kept;
}

struct kallsyms *kallsyms_read(int fd)
{
	AUTO_PTR(kallsyms) struct kallsyms *symbols = xcalloc(1, sizeof(*symbols));

	array_push(&symbols->names, '\0');
	lines_read(fd, MAX_TEXT_SIZE, add_line, symbols);
	if (!symbols->entries.len)
		return NULL;
	if (symbols->unsorted)
		array_sort(&symbols->entries, compare_entries);
	drop_redundant(symbols);
	return TAKE_PTR(symbols);
}

struct kallsyms *kallsyms_begin_aliases(int fd)
{
	struct kallsyms *symbols = xcalloc(1, sizeof(*symbols));

	array_push(&symbols->names, '\0');
	symbols->unread = fdopen(fd, "r");
	if (!symbols->unread)
		alloc_fail();
	return symbols;
}

/*
 * The kernel's own symbols come in order of address. Of those from `first` on, this keeps the ones
 * that share an address with a poor alias, and an end mark after them. The last address may have
 * more aliases to come, so it stays too, and this returns where it starts.
 */
static size_t keep_aliased(struct kallsyms *symbols, size_t first)
{
	AUTO_FREE char *names = xmemdup(symbols->names.items, symbols->names.len);
	struct entry *entries = symbols->entries.items;
	size_t kept = 0, last = 0, end;

	symbols->names.len = 1;
	symbols->last_name = 0;
	for (size_t start = 0; start < symbols->entries.len; start = end) {
		bool is_wanted = start < first;

		for (end = start;
		     end < symbols->entries.len && entries[end].address == entries[start].address;
		     end++)
			is_wanted |= entries[end].rank == POOR_RANK;
		last = kept;
		for (size_t i = start; i < end && (is_wanted || end == symbols->entries.len); i++) {
			entries[kept] = entries[i];
			entries[kept++].name =
				entries[i].name ? store_name(symbols, names + entries[i].name) : 0;
		}
		if (kept == last && kept && entries[kept - 1].name)
			entries[kept++] = (struct entry){ .address = entries[start].address };
	}
	symbols->entries.len = kept;
	return last;
}

static bool has_read_past(const struct kallsyms *symbols, uint64_t address)
{
	const size_t count = symbols->entries.len;

	return !symbols->unread ||
	       (count && !symbols->unsorted && symbols->entries.items[count - 1].address > address);
}

bool kallsyms_read_aliases(struct kallsyms *symbols, uint64_t address)
{
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;

	while (!has_read_past(symbols, address) && !cpu_account_puts_off_reading()) {
		bool has_ended = false;

		/* Modules follow the kernel's own symbols, and have no such aliases. */
		for (int line = 0; line < LINES_AT_A_TIME && !has_ended; line++) {
			has_ended =
				getline(&text, &capacity, symbols->unread) < 0 || strchr(text, '[');
			if (!has_ended)
				add_line(symbols, strsep(&(char *){ text }, "\n"));
		}
		symbols->filtered = keep_aliased(symbols, symbols->filtered);
		if (!has_ended)
			continue;
		fclose(TAKE_PTR(symbols->unread));
		if (symbols->unsorted)
			array_sort(&symbols->entries, compare_entries);
		if (symbols->entries.len)
			drop_redundant(symbols);
	}
	return has_read_past(symbols, address);
}

void kallsyms_destroy(struct kallsyms *symbols)
{
	if (!symbols)
		return;
	if (symbols->unread)
		fclose(symbols->unread);
	array_deinit(&symbols->entries);
	array_deinit(&symbols->names);
	intern_deinit(&symbols->modules);
	free(symbols);
}

bool kallsyms_find(const struct kallsyms *symbols, uint64_t address, struct kallsyms_match *match)
{
	size_t after = SEARCH_AFTER(&symbols->entries, address, address);
	const struct entry *entry = after ? &symbols->entries.items[after - 1] : NULL;

	/* While aliases are still being read, an address has all of its names. */
	for (; after && symbols->entries.items[after - 1].address == entry->address; after--) {
		if (symbols->entries.items[after - 1].rank >= entry->rank)
			entry = &symbols->entries.items[after - 1];
	}
	if (!entry || !entry->name)
		return false;
	match->name = symbols->names.items + entry->name;
	match->module = entry->module ? intern_get(&symbols->modules, entry->module) : NULL;
	if (match->module || !symbols->text_end)
		return address - entry->address < MAX_MODULE_FUNCTION_SIZE;
	return address >= symbols->text_start && address < symbols->text_end;
}

static void note_text_start(void *context, char *text)
{
	struct line line;

	if (parse_line(text, &line) && !strcmp(line.name, "_stext"))
		*(uint64_t *)context = line.address;
}

uint64_t kallsyms_read_text_start(int fd)
{
	uint64_t address = 0;

	/*
	 * The kernel takes its time over each line. Unless per-CPU symbols lead, it is near the
	 * top.
	 */
	lines_read(fd, TEXT_START_USUALLY_WITHIN, note_text_start, &address);
	if (!address && lseek(fd, 0, SEEK_SET) == 0)
		lines_read(fd, TEXT_START_WITHIN, note_text_start, &address);
	return address;
}
