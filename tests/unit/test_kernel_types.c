#include "support/unit.h"

#include "base/cleanup.h"
#include "sampler/kernel_types.h"

/* struct task { long other; union { const pid_t pid; }; struct big *mm; }, and struct big. */
static struct btf *make_kernel(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int pid = btf__add_const(btf, btf__add_typedef(btf, "pid_t", number));
	int pointer = btf__add_ptr(btf, btf__add_struct(btf, "big", 4096));
	int inner = btf__add_union(btf, NULL, 4);

	btf__add_field(btf, "pid", pid, 0, 0);
	btf__add_struct(btf, "task", 24);
	btf__add_field(btf, "other", number, 0, 0);
	btf__add_field(btf, NULL, inner, 64, 0);
	btf__add_field(btf, "mm", pointer, 128, 0);
	return btf;
}

static void trim(const void *kernel, size_t size, kernel_name_list *names, struct writer *out)
{
	struct btf *ours = btf__new_empty();
	int number = btf__add_int(ours, "int", 4, BTF_INT_SIGNED);

	btf__add_struct(ours, "task", 8);
	btf__add_field(ours, "pid", number, 0, 0);
	btf__add_field(ours, "mm", number, 32, 0);
	kernel_types_trim(kernel, size, ours, names, out);
	btf__free(ours);
}

TEST(the_members_that_we_read_keep_their_places_and_the_rest_goes)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	struct btf *kernel = make_kernel(), *trimmed;
	const struct btf_type *task, *inner;
	uint32_t size;
	const void *raw = btf__raw_data(kernel, &size);

	trim(raw, size, NULL, &out);
	trimmed = btf__new(out.data, out.len);
	assert_non_null(trimmed);
	assert_true(btf__find_by_name(trimmed, "big") < 0);
	task = btf__type_by_id(trimmed, btf__find_by_name(trimmed, "task"));
	assert_int_equal(task->size, 24);
	assert_int_equal(btf_vlen(task), 2);
	assert_int_equal(btf_member_bit_offset(task, 0), 64);
	assert_int_equal(btf_member_bit_offset(task, 1), 128);
	inner = btf__type_by_id(trimmed, btf_members(task)[0].type);
	assert_string_equal(btf__name_by_offset(trimmed, btf_members(inner)->name_off), "pid");
	assert_int_equal(btf__resolve_size(trimmed, btf_members(inner)->type), 4);
	btf__free(trimmed);
	btf__free(kernel);
}

TEST(btf_with_an_unknown_kind_is_passed_on_whole)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	struct btf *kernel = make_kernel();
	uint32_t size;
	const void *raw = btf__raw_data(kernel, &size);
	AUTO_FREE char *future = memcpy(malloc(size), raw, size);

	((struct btf_type *)(future + ((struct btf_header *)future)->hdr_len))->info = 31 << 24;
	trim(future, size, NULL, &out);
	assert_int_equal(out.len, size);
	assert_memory_equal(out.data, future, size);
	btf__free(kernel);
}

TEST(an_id_is_found_by_both_name_and_kind)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	AUTO_ARRAY kernel_name_list names = { 0 };
	struct btf *kernel = make_kernel();
	const void *raw;
	uint32_t size;
	int function;

	btf__add_typedef(kernel, "task", 1);
	function = btf__add_func(kernel, "task", BTF_FUNC_STATIC, btf__add_func_proto(kernel, 0));
	raw = btf__raw_data(kernel, &size);
	array_push(&names, (struct kernel_name){ "task", BTF_KIND_FUNC, 0 });
	array_push(&names, (struct kernel_name){ "pid_t", BTF_KIND_TYPEDEF, 0 });
	array_push(&names, (struct kernel_name){ "pid", BTF_KIND_TYPEDEF, 0 });
	trim(raw, size, &names, &out);
	assert_int_equal(names.items[0].id, function);
	assert_int_equal(names.items[1].id, btf__find_by_name(kernel, "pid_t"));
	assert_int_equal(names.items[2].id, 0);
	btf__free(kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_members_that_we_read_keep_their_places_and_the_rest_goes),
		cmocka_unit_test(an_id_is_found_by_both_name_and_kind),
		cmocka_unit_test(btf_with_an_unknown_kind_is_passed_on_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
