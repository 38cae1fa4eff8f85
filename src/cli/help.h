/* --help and --version. */
#pragma once

#include "base/writer.h"
#include "cli/command.h"

/* `out` must write to memory. `overview` adds the commands, for a bare `bpfflame --help`. */
void help_write(struct writer *out, const struct command *command, bool overview);
void help_write_version(struct writer *out);
