/* What to do about a JVM whose generated code has no names. */
#pragma once

#include "process/handle.h"

/* What the JVM has already. Once it has gone its options are not known, and are all false. */
struct jvm_facts {
	bool has_perf_map;
	bool lacks_frame_pointers;
	bool forbids_attach;
	bool dumps_at_exit;
	bool needs_no_frame_pointers; /* this run can unwind its code without them */
};

/* A clause to follow a colon. It advises nothing that this JVM lacks, or has already. */
const char *jvm_advice(const struct process_handle *process, struct jvm_facts jvm);
