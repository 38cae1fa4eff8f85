/* Keeps or drops whole stacks by their folded text: --include and --exclude. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "profile/profile.h"

struct filter_pattern {
	regex_t regex;
	bool excludes;
};

/* All zeros keeps everything. */
struct filter {
	ARRAY(struct filter_pattern *) patterns;
};

void filter_deinit(struct filter *filter);
/* `pattern` is a POSIX extended regular expression. */
int filter_add(struct filter *filter, const char *pattern, bool excludes, struct error *err);

/*
 * Keeps the samples whose stack matches no exclusion and, if there are inclusions, one of them.
 * `style` says how the frames read (enum frame_text_style).
 */
void filter_apply(const struct filter *filter, struct profile *profile, unsigned style);
