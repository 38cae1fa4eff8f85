#include "import_check.h"

#include "export/folded.h"
#include "export/formats.h"
#include "export/pprof.h"
#include "import/import.h"
#include "profile/diff.h"
#include "profile/merge.h"

/* The input's size picks the options, so that seeds stay real files. */
static struct import_options options_for(const char *format, size_t size)
{
	return (struct import_options){
		.format = format,
		.ordered = size % 7 == 0,
		.show_lines = size % 5 == 0,
		.as_scripts = size % 3 == 0,
		.labels = { [GROUP_PID] = true, [GROUP_THREAD] = true, [GROUP_CPU] = size & 1 },
		.perf = { .tid = size % 11 == 0, .addrs = size & 2, .srcline = size & 4 },
	};
}

static void write_some_format(const struct profile *profile)
{
	static const char *const names[] = { "svg", "html", "speedscope", "text" };
	struct text_options text = { .tree = !profile->differential && profile->frames.len % 2 };
	AUTO(writer_deinit) struct writer out = { 0 };
	struct graph_options graph;
	const struct export_options options = { &graph, &text,
						.columns = profile->stacks.len % 90 };

	graph_options_init(&graph);
	export_format_named(names[profile->stacks.len % ARRAY_SIZE(names)])
		->write(profile, &options, &out, NULL);
}

static void require_same_stacks(const struct profile *a, const struct profile *b)
{
	AUTO(writer_deinit) struct writer first = { 0 };
	AUTO(writer_deinit) struct writer second = { 0 };

	folded_write(a, true, &first);
	folded_write(b, true, &second);
	if (strcmp(writer_text(&first), writer_text(&second)) != 0)
		abort();
}

static void check_copies(const struct profile *profile)
{
	AUTO(writer_deinit) struct writer message = { 0 };
	AUTO_PTR(profile) struct profile *merged = profile_create();
	AUTO_PTR(profile) struct profile *back = NULL;
	struct import_options options = { .format = "pprof" };

	if (profile_merge(merged, profile, NULL) < 0)
		abort();
	require_same_stacks(profile, merged);
	pprof_encode(profile, &message);
	back = import_source(source_of_memory(message.data, message.len), "copy", &options, NULL,
			     NULL);
	if (!back)
		abort();
	/* pprof's default value is its last, and it is found by name. */
	back->shown = profile->shown;
	require_same_stacks(profile, back);
}

int import_check(const char *format, const uint8_t *data, size_t size)
{
	const struct import_options options = options_for(format, size);
	struct error err;
	AUTO_PTR(profile)
	struct profile *profile =
		import_source(source_of_memory(data, size), "input", &options, NULL, &err);

	if (!profile)
		return 0;
	write_some_format(profile);
	if (!profile->ordered)
		check_copies(profile);
	if (!profile->differential) {
		AUTO_PTR(profile) struct profile *diff = diff_make(profile, profile, size & 8);

		write_some_format(diff);
	}
	return 0;
}
