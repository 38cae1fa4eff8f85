#include "import/import.h"

#include <inttypes.h>
#include <strings.h>

#include "base/units.h"
#include "import/decode.h"
#include "import/document.h"

enum {
	HEAD_SIZE = 1 << 17,
	HEAD_LINES = 1000,
};

/* Where votes are equal, the earlier one wins. */
static const struct import_format *const formats[] = {
	&import_pprof,	    &import_pmcstat, &import_bpftrace, &import_perf,
	&import_stap,	    &import_dtrace,  &import_folded,   &import_cpuprofile,
	&import_speedscope, &import_svg,     &import_html,
};

struct poll {
	unsigned votes[ARRAY_SIZE(formats)];
	unsigned lines; /* that are neither blank nor comments */
};

static const struct import_format *format_named(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i]->name, name) == 0)
			return formats[i];
	}
	return NULL;
}

/* Asks every format about the whole lines in the source's window, and consumes nothing. */
static struct poll poll_window(const struct source *source)
{
	AUTO_PTR(source) struct source *head = source_of_memory(source->data, source->size);
	struct lines lines = lines_of(head);
	struct poll poll = { 0 };
	struct span line;

	while (poll.lines < HEAD_LINES && lines_next(&lines, &line) &&
	       (head->size || source->ended)) {
		if (!line.size)
			continue;
		poll.lines += line.data[0] != '#';
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
			poll.votes[i] += formats[i]->vote ? formats[i]->vote(line) : 0;
	}
	return poll;
}

static const struct import_format *winner(const struct poll *poll)
{
	size_t best = 0;

	for (size_t i = 1; i < ARRAY_SIZE(formats); i++) {
		if (poll->votes[i] > poll->votes[best])
			best = i;
	}
	return poll->votes[best] * 2 > poll->lines ? formats[best] : NULL;
}

static const struct import_format *detect_text(struct source *source, struct error *err)
{
	for (size_t size = HEAD_SIZE;; size *= 4) {
		bool last = !source_want(source, size) || size > IMPORT_MAX_LINE;
		struct poll poll = poll_window(source);

		if (winner(&poll))
			return winner(&poll);
		/* With nothing to go by, any reader will find no samples, or a line too long. */
		if (last && !poll.lines && !memchr(source->data, '\0', source->size))
			return &import_folded;
		if (last || poll.lines >= HEAD_LINES)
			break;
	}
	error_set(err, "this is " DOCUMENT_NOT_A_PROFILE);
	return NULL;
}

static bool starts_in_any_case(struct span text, const char *prefix)
{
	return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

/*
 * JSON, SVG or HTML, or NULL. A folded stack may start with `{` or `<` too, as in `{{closure}}` and
 * `<module>`.
 */
static const struct import_format *detect_document(struct span head)
{
	head = document_skip_blanks(head);
	if (starts_in_any_case(head, "<!doctype html") || starts_in_any_case(head, "<html>") ||
	    starts_in_any_case(head, "<html "))
		return &import_html;
	if (span_starts(head, "<?xml") || span_starts(head, "<!DOCTYPE svg") ||
	    span_starts(head, "<svg "))
		return &import_svg;
	if (!span_cut_prefix(&head, "{") || !span_starts(document_skip_blanks(head), "\""))
		return NULL;
	if (span_has(head, "\"callFrame\"") || span_has(head, "\"timeDeltas\""))
		return &import_cpuprofile;
	if (span_has(head, "speedscope.app") || span_has(head, "\"profiles\"") ||
	    span_has(head, "\"shared\""))
		return &import_speedscope;
	return NULL;
}

static const struct import_format *choose_format(struct importer *importer, struct error *err)
{
	const struct import_format *format = format_named(importer->options->format);
	struct source **source = &importer->lines.source;

	*source = decode_packing(*source);
	if (format == &import_pprof || (!format && pprof_recognize(*source)))
		return &import_pprof;
	*source = decode_text(*source);
	source_want(*source, HEAD_SIZE);
	format = format ?: detect_document((struct span){ (*source)->data, (*source)->size });
	format = format ?: detect_text(*source, err);
	importer->lines = lines_of(*source);
	return format;
}

static int report_bad_lines(const struct importer *importer, const char *format, struct error *err)
{
	if (!importer->profile->samples.len)
		return error_set(err,
				 "expected %s stacks, but there are none: line %" PRIu64
				 " is the first that cannot be read",
				 format, importer->first_bad_line);
	log_warning(importer->log,
		    "%s: skipped %s bad line%s, the first at line %" PRIu64 " (read as %s)",
		    importer->name, units_count(importer->bad_lines).text,
		    importer->bad_lines == 1 ? "" : "s", importer->first_bad_line, format);
	return 0;
}

static void warn_of_unused_options(const struct importer *importer,
				   const struct import_format *format)
{
	const struct import_options *options = importer->options;
	const char *unused = NULL;

	if (format == &import_perf || !importer->profile->samples.len)
		return;
	if (options->perf.pid || options->perf.tid)
		unused = options->perf.tid ? "--tid" : "--pid";
	else if (options->perf.srcline)
		unused = "--srcline";
	else if (options->perf.addrs && format != &import_stap)
		unused = "--addrs";
	else if (options->event && format != &import_pmcstat && format != &import_speedscope)
		unused = "--event-filter";
	if (unused)
		log_warning(importer->log, "%s: %s has no effect on %s input", importer->name,
			    unused, format->name);
}

static int run(struct importer *importer, struct error *err)
{
	const struct import_format *format = choose_format(importer, err);
	int result = format ? format->read(importer, err) : -1;

	/* A stream that broke off explains whatever the reader made of it. */
	if (source_check(importer->lines.source, err) < 0 || result < 0)
		return -1;
	log_debug(importer->log, "%s: read as %s", importer->name, format->name);
	warn_of_unused_options(importer, format);
	if (importer->bad_lines && report_bad_lines(importer, format->name, err) < 0)
		return -1;
	return profile_show_value(importer->profile, importer->options->sample_type, err);
}

struct profile *import_source(struct source *source, const char *name,
			      const struct import_options *options, const struct log *log,
			      struct error *err)
{
	AUTO(importer_deinit)
	struct importer importer = {
		.options = options,
		.name = name,
		.log = log,
		.profile = profile_create(),
		.lines = { .source = source },
	};

	importer.profile->ordered = options->ordered;
	if (run(&importer, err) == 0)
		return TAKE_PTR(importer.profile);
	error_prefix(err, "%s", name);
	return NULL;
}
