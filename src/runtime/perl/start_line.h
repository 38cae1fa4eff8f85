/* What user space does towards a sub's start line, which the walker takes from its first op. */
#pragma once

#include "runtime/row.h"

/* For `statement_type` in struct perl_process. Ops are numbered anew in each version. */
uint32_t perl_find_statement_type(const struct elf_layout *file);

/* As function_learn(), but it leaves out a start line that belongs to another file. */
void perl_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		size_t size, struct name_feed *feed);
