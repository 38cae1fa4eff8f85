#include "import/event_choice.h"

enum {
	MAX_SPELLINGS = 4096,
	MAX_LISTED_SIZE = 200,
};

void event_choice_deinit(struct event_choice *choice)
{
	intern_deinit(&choice->spellings);
	array_deinit(&choice->kept);
	writer_deinit(&choice->chosen);
	writer_deinit(&choice->dropped);
}

static bool is_modifier(char c)
{
	return c && strchr("ukhIGHpPSDW", c);
}

static bool is_cpu_pmu(struct span pmu)
{
	return span_is(pmu, "cpu") || span_starts(pmu, "cpu_") || span_starts(pmu, "armv") ||
	       span_starts(pmu, "apple_");
}

static struct span plain_name(struct span event)
{
	size_t slash = span_find(event, "/");
	struct span name;

	if (slash != SPAN_NOT_FOUND && is_cpu_pmu(span_head(event, slash))) {
		event = span_from(event, slash + 1);
		slash = span_find_last(event, "/");
		event.size = slash == SPAN_NOT_FOUND ? event.size : slash;
	} else if (slash != SPAN_NOT_FOUND && slash && span_ends(event, "/")) {
		/* Terms, as in cycles/period=1000/. */
		if (span_has(event, "period=") || span_has(event, "freq=") ||
		    span_has(event, "call-graph="))
			event.size = slash;
	}
	name = span_head(event, event.size - span_count_back(event, is_modifier));
	/* A probe is named after any function, so its last part is never a modifier. */
	return !span_starts(event, "probe") && span_cut_suffix(&name, ":") ? name : event;
}

static bool decide(struct event_choice *choice, const char *wanted, struct span event)
{
	struct span name = plain_name(event);
	struct writer *chosen = &choice->chosen;
	bool keep = wanted ? span_is(event, wanted) || span_is(name, wanted)
			   : !chosen->len ||
				     span_equals(name, (struct span){ chosen->data, chosen->len });

	if (keep && !chosen->len)
		writer_bytes(chosen, name.data, name.size);
	if (!keep && choice->dropped.len < MAX_LISTED_SIZE) {
		writer_string(&choice->dropped, choice->dropped.len ? ", " : "");
		writer_bytes(&choice->dropped, event.data, MIN(event.size, MAX_LISTED_SIZE));
	}
	return keep;
}

bool event_choice_keeps(struct event_choice *choice, const struct importer *importer,
			struct span event)
{
	uint32_t id;
	bool keep;

	if (!event.size)
		return true;
	if (intern_find(&choice->spellings, event.data, event.size, &id)) {
		keep = choice->kept.items[id - 1];
	} else {
		keep = decide(choice, importer->options->event, event);
		if (choice->kept.len < MAX_SPELLINGS) {
			intern_bytes(&choice->spellings, event.data, event.size);
			array_push(&choice->kept, keep);
		}
	}
	return keep;
}

int event_choice_finish(struct event_choice *choice, struct importer *importer, struct error *err)
{
	struct profile *profile = importer->profile;
	const char *wanted = importer->options->event;

	profile->info.event =
		profile_add_text(profile, writer_text(&choice->chosen), choice->chosen.len);
	if (wanted && !profile->info.event && choice->dropped.len)
		return error_set(err, "it has no event '%s', only %s", wanted,
				 writer_text(&choice->dropped));
	if (!wanted && choice->dropped.len)
		log_warning(importer->log,
			    "%s: kept the event %s and left out %s; --event-filter picks another",
			    importer->name, writer_text(&choice->chosen),
			    writer_text(&choice->dropped));
	return 0;
}
