/* Saving the profile that is on the screen. */
#pragma once

#include "base/writer.h"
#include "tui/model.h"

/* bpfflame-DATE-TIME.svg */
void save_suggest_name(struct writer *out);
/* The extension picks the format. */
int save_model(const struct model *model, const char *path, struct error *err);
