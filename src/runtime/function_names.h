/* The names of a function that a walker has described by bpf/runtime/function.h. */
#pragma once

#include "runtime/function_record.h"
#include "runtime/row.h"

struct function_names {
	uint16_t kind;
	uint32_t line;	     /* 0 without --lines */
	uint32_t start_line; /* 0 if unknown */
	/* By enum function_part. Each is followed by a NUL, and may hold more of them. */
	const char *texts[FUNCTION_PARTS];
	size_t sizes[FUNCTION_PARTS];
};

/* Serves as a row's `learn`. */
void function_learn(struct runtime_attachment *attachment, const struct runtime_record *header,
		    size_t size, struct name_feed *feed);
/* For a row's `name_frame`. False if the word's function is not known. */
bool function_find(struct name_store *store, enum runtime_id runtime, uint64_t word,
		   struct function_names *names);
/* Adds the frame of a function that was found, under the name and the file that it is to show. */
void function_add_frame(struct frames *frames, const struct function_names *found, const char *name,
			const char *file, enum frame_kind language);
