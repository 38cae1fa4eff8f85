#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/writer.h"
#include "runtime/perf_map/jit.h"
#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/jitdump.h"
#include "runtime/perf_map/perf_map.h"
#include "support/tree.h"
#include "support/unit.h"

static const char *during(struct code_map *map, uint64_t address, uint64_t first, uint64_t last)
{
	return code_map_find(map, address, (struct time_span){ first, last }) ?: "";
}

static const char *at(struct code_map *map, uint64_t address)
{
	return during(map, address, 0, UINT64_MAX);
}

static void append(int fd, const void *data, size_t size)
{
	lseek(fd, 0, SEEK_END);
	assert_int_equal(write_all(fd, data, size), 0);
}

static void append_to_map(struct perf_map *map, int fd, const char *text)
{
	append(fd, text, strlen(text));
	perf_map_read(map, &GUARDED_FILE_LOCAL(fd));
}

TEST(in_a_perf_map_the_newest_entry_wins_and_an_unfinished_line_waits)
{
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct perf_map map = { 0 };

	append_to_map(&map, fd, "1000 100 old name\nnonsense\n0x3000 0x10 prefixed\n1040 20 ne");
	assert_string_equal(at(&map.code, 0x1040), "old name");
	assert_string_equal(at(&map.code, 0x300f), "prefixed");
	assert_string_equal(at(&map.code, 0x3010), "");
	append_to_map(&map, fd, "w\nff0 20 newest\nffffffffffffffff 10 wraps\n");
	assert_string_equal(at(&map.code, 0x1000), "newest");
	assert_string_equal(at(&map.code, 0x1040), "new");
	assert_string_equal(at(&map.code, 0x1060), "old name");
	assert_string_equal(at(&map.code, 0), "");
	assert_int_equal(map.code.added, 4);
	code_map_deinit(&map.code);
}

TEST(a_perf_map_that_is_written_anew_is_read_from_its_start)
{
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct perf_map map = { 0 };

	append_to_map(&map, fd, "1000 10 first\n");
	assert_int_equal(ftruncate(fd, 0), 0);
	append_to_map(&map, fd, "1000 10 other\n2000 10 more\n");
	assert_string_equal(at(&map.code, 0x1000), "other");
	assert_string_equal(at(&map.code, 0x2000), "more");
	code_map_deinit(&map.code);
}

TEST(endless_recompiling_stays_bounded_and_spares_old_code_that_is_still_there)
{
	AUTO(code_map_deinit) struct code_map map = { 0 };
	char name[200];

	code_map_add(&map, 0x10, 0x10, 0, "veteran");
	for (int i = 0; i < 200000; i++) {
		snprintf(name, sizeof(name), "%0190d", i);
		code_map_add(&map, 0x1000 + (i % 1000) * 0x100, 0x100, 0, name);
		assert_true(code_map_memory(&map) <= 16 << 20);
	}
	assert_string_equal(at(&map, 0x10), "veteran");
	assert_string_equal(at(&map, 0x1000 + 999 * 0x100), name);
}

static void append_record(int fd, uint32_t type, uint64_t time, const uint64_t *fields,
			  size_t count, const char *name)
{
	uint32_t head[] = { type, 16 + 8 * count + strlen(name) + 1 };

	append(fd, head, sizeof(head));
	append(fd, &time, sizeof(time));
	append(fd, fields, 8 * count);
	append(fd, name, strlen(name) + 1);
}

TEST(a_jitdump_names_a_reused_address_by_time)
{
	const uint32_t header[10] = { 0x4a695444, 1, 40 };
	const uint64_t load[] = { 0, 0, 0x1000, 0x100, 0 };
	const uint64_t move[] = { 0, 0, 0x1000, 0x5000, 0x100, 0 };
	AUTO_CLOSE int fd = memfd_create("dump", 0);
	struct jitdump dump = { 0 };

	jitdump_read(&dump, &GUARDED_FILE_LOCAL(fd));
	append(fd, header, sizeof(header));
	append_record(fd, 0, 100, load, ARRAY_SIZE(load), "first");
	append_record(fd, 4, 110, load, ARRAY_SIZE(load), "a record of another type");
	jitdump_read(&dump, &GUARDED_FILE_LOCAL(fd));
	append_record(fd, 1, 200, move, ARRAY_SIZE(move), "");
	append_record(fd, 0, 300, load, ARRAY_SIZE(load), "second");
	append(fd, (uint32_t[6]){ 0, 1000 }, 24); /* not yet written in full */
	jitdump_read(&dump, &GUARDED_FILE_LOCAL(fd));
	assert_false(dump.damaged);
	assert_string_equal(during(&dump.code, 0x1000, 10, 90), "");
	assert_string_equal(during(&dump.code, 0x1000, 50, 150), "first");
	assert_string_equal(during(&dump.code, 0x5000, 250, 350), "first");
	assert_string_equal(during(&dump.code, 0x1000, 250, 350), "");
	assert_string_equal(during(&dump.code, 0x1000, 310, 350), "second");
	code_map_deinit(&dump.code);
}

static size_t count_frames(struct jit_names *jit, uint64_t address, struct time_span when)
{
	const struct symbol_options options = { 0 };
	AUTO(frames_deinit) struct frames frames = { .options = &options };

	jit_names_find(jit, address, when, &frames);
	return frames.list.len;
}

TEST(a_perf_map_does_not_name_what_a_jitdump_shows_to_have_changed_hands)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	const uint64_t load[] = { 0, 0, 0x1000, 0x100, 0 };
	AUTO_PTR(process_handle)
	struct process_handle *process = process_handle_create(getpid(), getpid());
	AUTO_FREE char *map = xasprintf("/tmp/perf-%d.map", process->inner_pid);
	int fd = memfd_create("dump", 0);
	struct jit_names *jit;

	root_unref(process->root);
	process->root = root_at(*state);
	tree_file(*state, map, "1000 100 first\n1000 100 second\n2000 100 only in the map\n");
	append(fd, header, sizeof(header));
	append_record(fd, 0, 100, load, ARRAY_SIZE(load), "first");
	append_record(fd, 0, 300, load, ARRAY_SIZE(load), "second");
	process->jitdump = binary_from_fd(fd, "jit.dump", NULL);
	jit = jit_names_create(process, false, NULL);
	jit_names_update(jit);
	assert_int_equal(count_frames(jit, 0x2000, (struct time_span){ 250, 350 }), 1);
	assert_int_equal(count_frames(jit, 0x1000, (struct time_span){ 310, 350 }), 1);
	assert_int_equal(count_frames(jit, 0x1000, (struct time_span){ 250, 350 }), 0);
	jit_names_destroy(jit);
}

TEST(runtimes_names_are_cleaned_and_show_their_language)
{
	static const struct {
		const char *raw, *shown;
		enum frame_kind language;
	} cases[] = {
		{ "JS:*parse /my app/lib.js:12:7", "parse (lib.js)", FRAME_JAVASCRIPT },
		{ "LazyCompile:~parse file:///a/b.mjs:1", "parse (b.mjs)", FRAME_JAVASCRIPT },
		{ "JS:o*'parse /app/lib.js:12:7", "parse (lib.js)", FRAME_JAVASCRIPT },
		{ "JS:o+open /app/lib.js:12:7", "open (lib.js)", FRAME_JAVASCRIPT },
		{ "JS:open /app/lib.js:12:7", "open (lib.js)", FRAME_JAVASCRIPT },
		{ "JS:^get size node:internal/util:9:1", "get size (util)", FRAME_JAVASCRIPT },
		{ "JS:* /app/lib.js:12:7", "<anonymous> (lib.js:12)", FRAME_JAVASCRIPT },
		{ "JS:~f file:///my%20app/m%C3%B3d.mjs?v=a/b:1:2", "f (mód.mjs)",
		  FRAME_JAVASCRIPT },
		{ "JS:~f http://host/docs/?x:1:2", "f (docs)", FRAME_JAVASCRIPT },
		{ "JS:~f file:///a/%zz%00%4:1:2", "f (%zz%00%4)", FRAME_JAVASCRIPT },
		{ "JS:~f /a/not%20a?url.js:1:2", "f (not%20a?url.js)", FRAME_JAVASCRIPT },
		{ "Builtin:ArrayMap", "Builtin:ArrayMap", FRAME_JAVASCRIPT },
		{ "int[] a.B.c(java.lang.String, int)", "a.B.c", FRAME_JAVA },
		{ "void A$$Lambda$1/0x00007f1c3c000a08.run()", "A$$Lambda$1.run", FRAME_JAVA },
		{ "Ljava/lang/String;::indexOf", "java.lang.String.indexOf", FRAME_JAVA },
		{ "instance !0[] [work] App.Grid`1[System.__Canon]::Area(int32)[OptimizedTier1]",
		  "App.Grid`1::Area", FRAME_PLAIN },
		{ "class [System.Runtime]System.Type [work] App.Work+<>c::.ctor()",
		  "App.Work+<>c::.ctor", FRAME_PLAIN },
		{ "stub<12> GenerateLookupStub", "stub GenerateLookupStub", FRAME_PLAIN },
		{ "StubRoutines (1)", "StubRoutines (1)", FRAME_PLAIN },
		{ "py::main:/app/a.py", "py::main:/app/a.py", FRAME_PLAIN },
	};
	struct symbol_options options = { 0 };
	AUTO(frames_deinit) struct frames frames = { .options = &options };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		options.no_demangle = false;
		jit_name_add_frame(&frames, cases[i].raw, FRAME_PLAIN);
		options.no_demangle = true;
		jit_name_add_frame(&frames, cases[i].raw, FRAME_PLAIN);
		assert_string_equal(frames.list.items[0].name, cases[i].shown);
		assert_int_equal(frames.list.items[0].language, cases[i].language);
		assert_string_equal(frames.list.items[1].name, cases[i].raw);
		frames_clear(&frames);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_perf_map_the_newest_entry_wins_and_an_unfinished_line_waits),
		cmocka_unit_test(a_perf_map_that_is_written_anew_is_read_from_its_start),
		cmocka_unit_test(
			endless_recompiling_stays_bounded_and_spares_old_code_that_is_still_there),
		cmocka_unit_test(a_jitdump_names_a_reused_address_by_time),
		TREE_TEST(a_perf_map_does_not_name_what_a_jitdump_shows_to_have_changed_hands),
		cmocka_unit_test(runtimes_names_are_cleaned_and_show_their_language),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
