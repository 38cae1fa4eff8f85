#include "import_check.h"

#include "export/folded.h"
#include "export/html/data.h"
#include "export/pprof.h"
#include "export/speedscope.h"
#include "export/svg/svg.h"
#include "export/text/text.h"
#include "import/import.h"
#include "profile/diff.h"
#include "profile/merge.h"
#include "profile/regroup.h"

enum {
	/* What the readers take in before they parse. Only what follows is streamed. */
	HEAD_SIZE = 1 << 17,
};

/* The input's size picks the options, so that seeds stay real files. */
static struct import_options options_for(const char *format, size_t size)
{
	return (struct import_options){
		.format = format,
		.sample_type = size % 17 == 0 ? "samples" : NULL,
		.event = size % 19 == 0 ? "cycles" : NULL,
		.detail = size % 4,
		.ordered = size % 7 == 0,
		.show_lines = size % 5 == 0,
		.as_scripts = size % 3 == 0,
		.mark_kernel = size & 16,
		.mark_jit = size & 32,
		.labels = { [GROUP_PID] = true, [GROUP_THREAD] = true, [GROUP_CPU] = size & 1 },
		.perf = { .tid = size % 11 == 0, .addrs = size & 2, .srcline = size & 4 },
	};
}

/* The page around the HTML viewer's data is the same each time, and slow to write. */
static void write_some_format(const struct profile *profile, size_t choice)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	const struct text_options text = { .tree = choice & 4,
					   .callers = choice & 8 ? "." : NULL,
					   .callees = choice & 16 ? "main" : NULL };
	struct graph_options graph;

	graph_options_init(&graph);
	graph.flamechart = profile->ordered;
	graph.reverse = choice & 4;
	graph.hash = choice & 8;
	graph.palette = choice & 16 ? choice / 32 % (PALETTE_ORANGE + 1) : PALETTE_KIND;
	if (choice % 4 == 0)
		svg_write(profile, &graph, &out, NULL);
	else if (choice % 4 == 1)
		html_data_write(profile, &graph, &out, NULL);
	else if (choice % 4 == 2)
		speedscope_write(profile, "", &out);
	else
		text_write(profile, &text, &graph, choice / 32 % 90, &out, NULL);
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
	if (profile_merge(merged, back, NULL) < 0)
		abort();
}

/* Gives the head at once, and then a few bytes at a time, as a slow pipe does. */
static ssize_t read_slowly(struct source *source, char *buffer, UNUSED size_t room)
{
	struct source *whole = source->inner;
	size_t size = source->state ? MIN(whole->size, 1 + whole->size % 61) : HEAD_SIZE;

	source->state = whole;
	memcpy(buffer, whole->data, size);
	source_consume(whole, size);
	return (ssize_t)size;
}

/* Filler takes up the head, so that the input itself is streamed. */
static void check_streaming(const struct import_options *options, const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xmalloc(HEAD_SIZE + size);
	struct source pipe = { .data = "", .read = read_slowly };
	AUTO_PTR(profile) struct profile *whole = NULL;
	AUTO_PTR(profile) struct profile *streamed = NULL;

	memset(text, '#', HEAD_SIZE);
	text[HEAD_SIZE - 1] = '\n';
	memcpy(text + HEAD_SIZE, data, size);
	pipe.inner = source_of_memory(text, HEAD_SIZE + size);
	whole = import_source(source_of_memory(text, HEAD_SIZE + size), "", options, NULL, NULL);
	streamed = import_source(xmemdup(&pipe, sizeof(pipe)), "", options, NULL, NULL);
	/* Whether folded text has two columns is decided by the head. */
	if (whole && whole->differential)
		return;
	if (!whole != !streamed)
		abort();
	if (whole)
		require_same_stacks(whole, streamed);
}

int import_check(const char *format, const uint8_t *data, size_t size)
{
	const struct import_options options = options_for(format, size);
	const size_t choice = size + (size ? data[size / 2] * 32 : 0);
	struct error err;
	AUTO_PTR(profile)
	struct profile *profile =
		import_source(source_of_memory(data, size), "input", &options, NULL, &err);

	if (!profile)
		return 0;
	if (format && !strstr("pprof cpuprofile speedscope svg html", format) && size % 23 == 0)
		check_streaming(&options, data, size);
	if (size % 13 == 0)
		profile_regroup(profile, &(struct group_list){ { GROUP_CPU, GROUP_COMM }, 2 });
	write_some_format(profile, choice);
	if (!profile->ordered)
		check_copies(profile);
	if (!profile->differential && size % 3 == 1) {
		AUTO_PTR(profile) struct profile *other = profile_create();
		AUTO_PTR(profile) struct profile *diff = NULL;

		profile_add(other, (struct sample_key){ 0 }, (double[]){ 1 });
		diff = diff_make(profile, size & 16 ? profile : other, size & 8);
		free(diff_normalize(diff));
		write_some_format(diff, choice / 3);
	}
	return 0;
}
