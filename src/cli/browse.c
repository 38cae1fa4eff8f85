#include "cli/browse.h"

#include "cli/command.h"
#include "cli/signals.h"
#include "export/folded.h"
#include "profile/filter.h"
#include "tui/browser.h"

static int apply_patterns(struct profile *profile, const struct output_options *options,
			  struct error *err)
{
	AUTO(filter_deinit) struct filter filter = { 0 };

	array_for_each(pattern, &options->include) {
		if (filter_add(&filter, *pattern, false, err) < 0)
			return error_prefix(err, "--include");
	}
	array_for_each(pattern, &options->exclude) {
		if (filter_add(&filter, *pattern, true, err) < 0)
			return error_prefix(err, "--exclude");
	}
	filter_apply(&filter, profile, folded_style(!options->no_annotate));
	return 0;
}

int browse_profile(struct profile *profile, const struct output_options *options, struct error *err)
{
	AUTO_PTR(browser) struct browser *browser = NULL;
	AUTO_CLOSE int signals = -1;
	struct pollfd ending = { .events = POLLIN };

	if (apply_patterns(profile, options, err) < 0)
		return EXIT_USAGE;
	ending.fd = signals = signals_open(err);
	browser = signals < 0 ? NULL : browser_create(&options->graph, false, err);
	if (!browser)
		return EXIT_FAILED;
	browser_show(browser, profile);
	while (browser_wait(browser, &ending, 1, -1) != BROWSER_QUIT && !ending.revents)
		continue;
	return EXIT_DONE;
}
