#include "support/unit.h"

#include <dlfcn.h>
#include <elf.h>

#include "base/text.h"
#include "elf/exports.h"
#include "elf/symtab.h"

/* A shared library that every test has. */
static struct binary *open_library(void)
{
	Dl_info found;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &found));
	return binary_from_path(found.dli_fname);
}

TEST(every_symbol_that_a_library_defines_is_admitted_and_found)
{
	AUTO_PTR(binary) struct binary *binary = open_library();
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);
	struct elf_symbol symbol;
	struct elf_symtab table;
	size_t defined = 0;
	uint64_t address;

	assert_true(elf_symtab_find(layout, SHT_DYNSYM, &table));
	for (uint64_t i = 0; elf_symtab_get(&table, i, &symbol); i++) {
		AUTO_FREE char *name = elf_symtab_name(&table, symbol.name);

		if (!name || symbol.section == SHN_UNDEF || symbol.binding == STB_LOCAL)
			continue;
		assert_true(elf_may_export(layout, name));
		assert_true(elf_find_symbol(layout, name, &address, NULL));
		defined++;
	}
	assert_true(defined > 1000);
}

/* The table's Bloom filter alone lets some of these through. */
TEST(other_names_are_ruled_out)
{
	AUTO_PTR(binary) struct binary *binary = open_library();
	AUTO_PTR(elf_layout) struct elf_layout *layout = elf_layout_create(binary);

	for (int i = 0; i < 2000; i++) {
		AUTO_FREE char *name = xasprintf("absent_%d", i);

		assert_false(elf_may_export(layout, name));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_symbol_that_a_library_defines_is_admitted_and_found),
		cmocka_unit_test(other_names_are_ruled_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
