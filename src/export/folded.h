/* Folded text: `root;...;leaf COUNT`. */
#pragma once

#include "base/writer.h"
#include "profile/profile.h"

/*
 * One line per distinct stack, sorted by bytes; an ordered profile keeps its order. A differential
 * profile has two counts. `annotate` adds the suffixes _[k], _[j] and _[i].
 */
void folded_write(const struct profile *profile, bool annotate, struct writer *out);
/* How frames read in that text, as an enum frame_text_style. */
unsigned folded_style(bool annotate);
