/* An input may hold several events, whose counts do not add up. This keeps one. */
#pragma once

#include "base/writer.h"
#include "import/importer.h"

struct event_choice {
	struct intern spellings;
	ARRAY(bool) kept;      /* by spelling ID, less one */
	struct writer chosen;  /* the event's plain name */
	struct writer dropped; /* the others, as a list */
};

void event_choice_deinit(struct event_choice *choice);

/*
 * Whether to keep a sample of `event`. Modifiers and the CPU's PMU do not make another event, so
 * `cycles:u`, `cpu_core/cycles/` and `cpu_atom/cycles/` are all `cycles`.
 */
bool event_choice_keeps(struct event_choice *choice, const struct importer *importer,
			struct span event);
/* Notes the event in the profile, and warns of the others. Fails if the one asked for is absent. */
int event_choice_finish(struct event_choice *choice, struct importer *importer, struct error *err);
