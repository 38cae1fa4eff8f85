#include "sampler/pruning.h"

#include <elf.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "control.h"
#include "runtime.h"

struct symbols {
	const Elf64_Sym *items;
	ARRAY(Elf64_Sym) unneeded;
	size_t stand_in;      /* the index of pruned_function() */
	Elf64_Sym table_walk; /* tables_walk() */
};

/* The names are those that bpf/runtime/dispatch.h gives. */
static bool is_unneeded_walker(const char *function, unsigned runtimes)
{
#define IS_WALKER_OF(name)                                   \
	if (!(runtimes & RUNTIME_BIT(RUNTIME_##name)) &&     \
	    (strcmp(function, #name "_walk_current") == 0 || \
	     strcmp(function, #name "_walk_remote") == 0 ||  \
	     strcmp(function, #name "_step_current") == 0))  \
		return true;
	EACH_RUNTIME(IS_WALKER_OF)
	return false;
}

/* Each condition must match the one that guards the function's calls under bpf/. */
static bool is_unneeded(const char *function, const struct sampler_config *config)
{
	const struct {
		const char *name;
		bool needed;
	} needs[] = {
		{ "frame_pointer_walk", config->user_stack == USER_STACK_FRAME_POINTER },
		{ "tables_walk", config->user_stack == USER_STACK_TABLES },
		{ "defer_current", config->user_stack >= USER_STACK_COPY },
		{ "side_stack_capture_current", config->runtimes & SIDE_STACK_RUNTIMES },
		{ "scratch_claim", config->scratch_slots != 1 },
		{ "namespace_pid", config->pid_namespace },
		{ "namespace_tid", config->pid_namespace },
		{ "capture_chain", config->user_stack < USER_STACK_COPY },
		{ "matches_thread", config->selector_kinds & THREAD_SELECTORS },
		{ "matches_comm", config->selector_kinds & 1 << SELECT_COMM },
		{ "matches_cgroup", config->selector_kinds & 1 << SELECT_CGROUP },
		{ "cgroup_id_of", config->label_cgroups || config->label_hierarchy },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (strcmp(function, needs[i].name) == 0)
			return !needs[i].needed;
	}
	if (text_ends_with(function, "_for_lines_once"))
		return !config->lines;
	return is_unneeded_walker(function, config->runtimes);
}

static struct symbols find_symbols(const void *object, const Elf64_Shdr *sections,
				   const struct sampler_config *config)
{
	const Elf64_Shdr *table = sections;
	struct symbols symbols = { 0 };

	while (table->sh_type != SHT_SYMTAB)
		table++;
	symbols.items = object + table->sh_offset;
	for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Sym); i++) {
		const Elf64_Sym *symbol = &symbols.items[i];
		const char *name = object + sections[table->sh_link].sh_offset + symbol->st_name;

		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		if (strcmp(name, "tables_walk") == 0)
			symbols.table_walk = *symbol;
		if (strcmp(name, "pruned_function") == 0)
			symbols.stand_in = i;
		else if (is_unneeded(name, config))
			array_push(&symbols.unneeded, *symbol);
	}
	return symbols;
}

/* A call to a static function names its section, and has the distance into that. */
static bool calls_unneeded(const struct symbols *symbols, const Elf64_Rel *relocation,
			   const struct bpf_insn *call)
{
	const Elf64_Sym *named = &symbols->items[ELF64_R_SYM(relocation->r_info)];
	const bool is_static = ELF64_ST_TYPE(named->st_info) != STT_FUNC;
	const uint64_t place = is_static ? (call->imm + 1) * sizeof(*call) : named->st_value;

	array_for_each(function, &symbols->unneeded) {
		if (function->st_shndx == named->st_shndx && function->st_value == place)
			return true;
	}
	return false;
}

static void redirect_calls(Elf64_Rel *relocations, size_t count, struct bpf_insn *code,
			   const struct symbols *symbols)
{
	for (Elf64_Rel *relocation = relocations; relocation < relocations + count; relocation++) {
		struct bpf_insn *call = &code[relocation->r_offset / sizeof(*code)];

		if (ELF64_R_TYPE(relocation->r_info) != R_BPF_64_32 ||
		    !calls_unneeded(symbols, relocation, call))
			continue;
		relocation->r_info = ELF64_R_INFO(symbols->stand_in, R_BPF_64_32);
		call->imm = -1;
	}
}

void prune_functions(void *object, const struct sampler_config *config)
{
	const Elf64_Ehdr *header = object;
	const Elf64_Shdr *sections = object + header->e_shoff;
	const char *names = object + sections[header->e_shstrndx].sh_offset;
	struct symbols symbols = find_symbols(object, sections, config);
	const size_t unneeded_anywhere = symbols.unneeded.len;

	for (const Elf64_Shdr *list = sections; list < sections + header->e_shnum; list++) {
		const Elf64_Shdr *code = list->sh_type == SHT_REL ? &sections[list->sh_info] : NULL;

		if (!code || !(code->sh_flags & SHF_EXECINSTR))
			continue;
		symbols.unneeded.len = unneeded_anywhere;
		if (config->lacks_table_walk && strcmp(names + code->sh_name, "perf_event") == 0)
			array_push(&symbols.unneeded, symbols.table_walk);
		redirect_calls(object + list->sh_offset, list->sh_size / sizeof(Elf64_Rel),
			       object + code->sh_offset, &symbols);
	}
	array_deinit(&symbols.unneeded);
}
