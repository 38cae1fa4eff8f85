#include "support/unit.h"

#include "agent/nameless.h"
#include "export/pprof.h"
#include "export/pprof_addresses.h"
#include "export/protobuf.h"
#include "import/import.h"
#include "profile/copy.h"
#include "profile/detail.h"
#include "profile/pprof_schema.h"

enum {
	PERIOD = 52631578
};

static uint32_t random_below(uint32_t *seed, uint32_t limit)
{
	*seed = *seed * 1103515245 + 12345;
	return (*seed >> 8) % limit;
}

static uint32_t nameless_frame(struct profile *profile, const char *name, uint32_t start,
			       uint64_t address)
{
	struct module module = { profile_add_string(profile, name),
				 profile_add_string(profile, "f00d"),
				 { 0x1000, 0x200000, 0x1000 } };
	struct frame frame = { .name = module.path,
			       .module = profile_add_whole_module(profile, &module),
			       .kind = FRAME_NATIVE,
			       .flags = FRAME_NAMELESS,
			       .start = start,
			       .address = address };

	return profile_add_frame(profile, &frame);
}

static struct profile *cpu_profile(void)
{
	struct profile *profile = profile_create();

	profile_set_value_type(profile, 1, "cpu", "nanoseconds");
	return profile;
}

/* Two stripped files that call each other and named code. Some functions' starts are unknown. */
static struct profile *random_profile(uint32_t seed, bool has_even_weights)
{
	struct profile *profile = cpu_profile();

	for (uint32_t left = 1 + random_below(&seed, 400); left; left--) {
		struct label pid = { profile_add_string(profile, LABEL_PID),
				     profile_add_string(profile,
							random_below(&seed, 2) ? "7" : "8") };
		struct sample_key key = { .labels = profile_add_labels(profile, &pid, 1) };
		double count = 1 + random_below(&seed, 200);

		for (uint32_t depth = 1 + random_below(&seed, 5); depth; depth--) {
			uint32_t kind = random_below(&seed, 5),
				 start = 0x1010 * random_below(&seed, 4);
			uint32_t frame =
				kind ? nameless_frame(profile, kind == 1 ? "[lib]" : "[svc]", start,
						      start + 1 + 97 * random_below(&seed, 3))
				     : profile_add_named_frame(profile, "main", FRAME_NATIVE);

			key.stack = profile_add_stack(profile, key.stack, frame);
		}
		profile_add(profile, key,
			    (double[]){ count, count * PERIOD + (has_even_weights ? 0 : left) });
	}
	return profile;
}

static struct profile *read_back(const struct writer *file, enum frame_detail detail,
				 struct error *err)
{
	return import_source(source_of_memory(file->data, file->len), "file",
			     &(struct import_options){ .format = "pprof", .detail = detail }, NULL,
			     err);
}

static void assert_same_samples(struct profile *expected, const struct profile *found)
{
	AUTO(profile_copier_deinit)
	struct profile_copier copier = profile_copier_make(expected, found);

	assert_int_equal(found->samples.len, expected->samples.len);
	for (size_t i = 0; i < found->samples.len; i++) {
		const struct sample *sample = profile_sample(found, i);
		const struct sample_key key = {
			.stack = profile_copy_stack(&copier, sample->key.stack),
			.labels = profile_copy_labels(&copier, sample->key.labels)
		};
		const struct sample *match = table_find(&expected->samples, &key);

		assert_non_null(match);
		assert_memory_equal(match->values, sample->values, sizeof(sample->values));
	}
}

/* At every level of detail, the stored file must read as an ordinary pprof file does. */
static void assert_nothing_is_lost(const struct profile *profile)
{
	AUTO(writer_deinit) struct writer stored = { 0 };
	AUTO(writer_deinit) struct writer ordinary = { 0 };

	nameless_write_profile(profile, &stored);
	pprof_write(profile, &ordinary);
	for (enum frame_detail detail = DETAIL_NONE; detail <= DETAIL_ALL; detail++) {
		AUTO_PTR(profile) struct profile *expected = read_back(&ordinary, detail, NULL);
		AUTO_PTR(profile) struct profile *found = read_back(&stored, detail, NULL);

		assert_non_null(found);
		assert_same_samples(expected, found);
	}
}

TEST(every_address_and_value_is_kept)
{
	for (uint32_t seed = 0; seed < 20; seed++) {
		AUTO_PTR(profile) struct profile *profile = random_profile(seed, seed % 2);

		assert_nothing_is_lost(profile);
	}
}

static struct profile *hot_loop_under(uint32_t depth, uint32_t addresses, double count)
{
	struct profile *profile = cpu_profile();
	uint32_t callers = 0;

	while (depth--)
		callers = profile_add_stack(profile, callers,
					    nameless_frame(profile, "[svc]", 0x2000, 0x2004));
	for (uint32_t i = 0; i < addresses; i++) {
		uint32_t leaf =
			nameless_frame(profile, "[svc]", 0x3000, 0x3000 + 5 * i + i * i % 3);

		profile_add(
			profile,
			(struct sample_key){ .stack = profile_add_stack(profile, callers, leaf) },
			(double[]){ count, count * PERIOD });
	}
	return profile;
}

TEST(the_addresses_of_a_hot_loop_add_less_than_half)
{
	AUTO_PTR(profile) struct profile *profile = hot_loop_under(10, 100, 2);
	AUTO_PTR(profile) struct profile *plain = profile_reduced(profile, DETAIL_NONE, false);
	AUTO(writer_deinit) struct writer stored = { 0 };
	AUTO(writer_deinit) struct writer without = { 0 };

	nameless_write_profile(profile, &stored);
	pprof_write(plain, &without);
	assert_in_range(stored.len, without.len, without.len * 3 / 2);
}

TEST(what_cannot_be_packed_is_kept_as_ordinary_pprof)
{
	AUTO_PTR(profile) struct profile *too_dense_to_read = hot_loop_under(600, 600, 1);
	AUTO_PTR(profile) struct profile *fractions = hot_loop_under(2, 10, 0.25);

	assert_nothing_is_lost(too_dense_to_read);
	assert_nothing_is_lost(fractions);
}

TEST(a_stream_that_is_cut_short_is_an_error)
{
	AUTO_PTR(profile) struct profile *profile = random_profile(1, true);
	AUTO(packed_addresses_deinit) struct packed_addresses packed = { 0 };

	assert_true(packed_addresses_make(&packed, profile));
	for (int cut = 0; cut < PACKED_STREAM_COUNT; cut++) {
		AUTO(writer_deinit) struct writer message = { 0 };
		struct error err;

		pprof_encode(packed.plain, &message);
		for (int i = 0; i < PACKED_STREAM_COUNT; i++)
			protobuf_bytes(&message, PPROF_PACKED_STREAMS + i, packed.streams[i].data,
				       packed.streams[i].len - (i == cut));
		assert_null(read_back(&message, DETAIL_NAMELESS, &err));
		assert_non_null(strstr(err.message, "cut short"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_address_and_value_is_kept),
		cmocka_unit_test(the_addresses_of_a_hot_loop_add_less_than_half),
		cmocka_unit_test(what_cannot_be_packed_is_kept_as_ordinary_pprof),
		cmocka_unit_test(a_stream_that_is_cut_short_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
