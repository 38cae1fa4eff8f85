/* The input is `-e`'s text, and after a newline `--weight`'s. No event is opened. */
#include "base/cleanup.h"
#include "base/text.h"
#include "sampler/event_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(pmus_deinit) struct pmus pmus = { 0 };
	AUTO(event_deinit) struct event event = { 0 };
	struct error err = { 0 };
	char *weight = text;
	const char *name = strsep(&weight, "\n");

	if (event_name_length(name) > strlen(name))
		abort();
	/* A path would have the fuzzer read whichever files it can spell. */
	if (text_starts_with(name, "uprobe:") && strchr(name, '/'))
		return 0;
	pmus_init(&pmus, PMUS_FOLDER);
	if (event_parse(&event, &(struct event_request){ name, weight, NULL, &pmus }, &err) < 0
		    ? !err.message[0]
		    : !event.sources.len)
		abort();
	return 0;
}
