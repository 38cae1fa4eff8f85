#include "sampler/event.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "sampler/event_nearest.h"

static int find(struct event *event, const struct event_request *request, enum event_use use,
		struct error *err)
{
	struct error reason = { 0 };

	if (event_parse(event, request, &reason) == 0 &&
	    event_check(event, request->pmus, use, &reason) == 0)
		return 0;
	/* A counter that is missing is a row of stat's table, not an error. */
	if (reason.code == ENOENT || (reason.code == ENODEV && use == EVENT_USE_SAMPLING))
		event_hint_nearest(request, use, &reason);
	if (err)
		*err = reason;
	return -1;
}

int event_init(struct event *event, const char *name, const char *weight,
	       const struct target *target, struct error *err)
{
	AUTO(pmus_deinit) struct pmus pmus = { 0 };
	struct event_request request = { name ? name : "cycles", weight, target, &pmus };
	int result;

	*event = (struct event){ 0 };
	if (name && name[event_name_length(name)])
		return error_set(err, "a profile has one event, and '%s' is several", name);
	pmus_init(&pmus, PMUS_FOLDER);
	if (name)
		return find(event, &request, EVENT_USE_SAMPLING, err);
	if (event_parse(event, &request, NULL) == 0 &&
	    event_check(event, &pmus, EVENT_USE_SAMPLING, NULL) == 0)
		return 0;
	event_deinit(event);
	request.name = "cpu-clock";
	result = event_parse(event, &request, err);
	event->fell_back = true;
	return result;
}

int event_init_counted(struct event *event, const char *name, const struct target *target,
		       struct error *err)
{
	AUTO(pmus_deinit) struct pmus pmus = { 0 };

	pmus_init(&pmus, PMUS_FOLDER);
	return find(event, &(struct event_request){ name, NULL, target, &pmus }, EVENT_USE_COUNTING,
		    err);
}

void event_deinit(struct event *event)
{
	array_for_each(source, &event->sources) {
		free(source->name);
		free(source->cpus);
		free(source->probe);
	}
	array_deinit(&event->sources);
	free(event->name);
	free(event->unit);
	free(event->weight_name);
	*event = (struct event){ 0 };
}

bool event_is_uprobe(const struct event *event)
{
	return event->class == EVENT_PROBE && text_starts_with(event->name, "uprobe:");
}

size_t event_name_length(const char *list)
{
	size_t length = strcspn(list, ",/");

	if (list[length] == '/' && !text_starts_with(list, "uprobe:"))
		length += 1 + strcspn(list + length + 1, "/");
	return length + strcspn(list + length, ",");
}

bool event_source_covers(const struct event_source *source, unsigned cpu)
{
	struct cpus cpus;

	return !source->cpus ||
	       (cpus_parse(source->cpus, &cpus, NULL) == 0 && cpus_has(&cpus, cpu));
}
