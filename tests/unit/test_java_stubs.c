/* The search for HotSpot's list of routines, in a JVM that is made of this program's memory. */
#include "runtime/hotspot/stub_names.h"
#include "support/unit.h"

enum {
	CODE = 0x10000000,
	CALL_STUB = CODE + 0x100,
	COPY = CODE + 0x200,
};

/* HotSpot's StubCodeDesc, at an address that malloc() could give. */
struct descriptor {
	_Alignas(16) const struct descriptor *next;
	const char *group, *name;
	uint64_t start, end;
};

static const struct descriptor call_stub = { NULL, "", "call_stub", CALL_STUB, COPY };
static const struct descriptor copy = { &call_stub, "", "arraycopy", COPY, COPY + 0x100 };
static const struct descriptor lookalike = { NULL, "", "something else", CODE, CODE + 0x1000 };

/* The name of the routine at COPY, if libjvm's only variables are these two. */
static const char *name_with_variables(const void *first, const void *second)
{
	const void *variables[] = { first, second };
	struct runtime_attachment jvm = { .memory = process_memory_live(getpid()) };
	struct hotspot_build *build = RUNTIME_OWN(struct hotspot_build, &jvm.build);
	struct hotspot_process *process = RUNTIME_OWN(struct hotspot_process, &jvm.process);
	AUTO(stub_names_deinit) struct stub_names names = { 0 };

	build->major = 17;
	build->variables_size = sizeof(variables);
	jvm.bias = (uintptr_t)variables;
	jvm.process.base = CODE;
	process->code_size = 0x1000;
	process->call_stub_return = CALL_STUB + 8;
	return (const char *)stub_names_find(&names, &jvm, COPY + 8);
}

TEST(a_struct_that_only_looks_like_the_list_is_passed_over)
{
	assert_ptr_equal(name_with_variables(&lookalike, &copy), copy.name);
}

TEST(without_the_list_no_routine_has_a_name)
{
	assert_null(name_with_variables(&lookalike, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_struct_that_only_looks_like_the_list_is_passed_over),
		cmocka_unit_test(without_the_list_no_routine_has_a_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
