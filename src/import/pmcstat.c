/*
 * FreeBSD's `pmcstat -G`: for each sampled function, a tree of its callers, by indentation.
 *
 *	@ CLOCK.HARD [302186 samples]
 *
 *	01.17%  [173]      randomdev_encrypt @ /boot/kernel/kernel
 *	 95.95%  [166]       random_fortuna_read
 */
#include "base/text.h"
#include "import/event_choice.h"
#include "import/symbol.h"

struct node {
	size_t indent;
	double count;
	struct span name, module;
};

struct open_node {
	size_t indent;
	double unclaimed; /* the samples whose stacks end here, once every caller is read */
};

struct pmcstat_reader {
	struct importer *importer;
	struct event_choice events;
	ARRAY(struct open_node) path; /* beside the importer's frames */
	uint32_t module;	      /* string: it is printed only when it changes */
	bool kept;
};

static void pmcstat_reader_deinit(struct pmcstat_reader *reader)
{
	event_choice_deinit(&reader->events);
	array_deinit(&reader->path);
}

static bool split_node(struct span line, struct node *node)
{
	struct span share, count;
	double percent;
	size_t at;

	node->indent = span_count(line, is_space);
	share = span_take_word(&line);
	count = span_take_word(&line);
	if (!span_cut_suffix(&share, "%") || !span_to_count(share, &percent) ||
	    !span_cut_prefix(&count, "[") || !span_cut_suffix(&count, "]") ||
	    !span_to_count(count, &node->count))
		return false;
	at = span_find_last(line, " @ ");
	node->module = at == SPAN_NOT_FOUND ? span_of("") : span_from(line, at + strlen(" @ "));
	node->name = span_trim(at == SPAN_NOT_FOUND ? line : span_head(line, at));
	return node->name.size;
}

static bool split_event(struct span line, struct span *event)
{
	if (!span_is(span_take_word(&line), "@") || !span_ends(line, " samples]"))
		return false;
	*event = span_take_word(&line);
	/* pmcstat prints garbage for a counter whose name it has lost. */
	if (!text_is_clean(event->data, event->size))
		event->size = 0;
	return true;
}

static unsigned vote(struct span line)
{
	struct span event;
	struct node node;

	return split_node(line, &node) || split_event(line, &event) ? 16 : 0;
}

static void close_nodes(struct pmcstat_reader *reader, size_t indent)
{
	while (reader->path.len && reader->path.items[reader->path.len - 1].indent >= indent) {
		double unclaimed = reader->path.items[reader->path.len - 1].unclaimed;

		if (unclaimed > 0 && reader->kept)
			importer_add(reader->importer, 0, &unclaimed);
		reader->importer->frames.len = --reader->path.len;
	}
}

static void open_node(struct pmcstat_reader *reader, struct node *node)
{
	struct importer *importer = reader->importer;

	close_nodes(reader, node->indent);
	if (node->module.size)
		reader->module = importer_string(importer, node->module);
	node->module = span_of(profile_string(importer->profile, reader->module));
	importer_push(importer, importer_frame(importer, node->name,
					       symbol_kind_of_module(node->module), node->module));
	if (importer->frames.len == reader->path.len)
		return;
	if (reader->path.len)
		reader->path.items[reader->path.len - 1].unclaimed -= node->count;
	array_push(&reader->path, (struct open_node){ node->indent, node->count });
}

static int read_pmcstat(struct importer *importer, struct error *err)
{
	AUTO(pmcstat_reader_deinit)
	struct pmcstat_reader reader = { .importer = importer, .kept = true };
	struct span line, event;
	struct node node;

	while (lines_next(&importer->lines, &line)) {
		if (split_node(line, &node)) {
			open_node(&reader, &node);
		} else if (split_event(line, &event)) {
			close_nodes(&reader, 0);
			reader.kept = event_choice_keeps(&reader.events, importer, event);
		} else if (line.size) {
			importer_skip_line(importer);
		}
	}
	close_nodes(&reader, 0);
	return event_choice_finish(&reader.events, importer, err);
}

const struct import_format import_pmcstat = { "pmcstat", vote, read_pmcstat };
