/* The runtimes' half on the naming thread: the names of their frames, and of generated code. */
#pragma once

#include "runtime/row.h"

struct runtime_namer;

/* Borrows all three. `feed` is NULL in a run without walkers, which has only the fallback. */
struct runtime_namer *runtime_namer_create(struct name_feed *feed,
					   const struct symbol_options *options,
					   const struct log *log);
void runtime_namer_destroy(struct runtime_namer *namer);

/*
 * Call before naming a batch. It waits a little for the finder to reach the batch's `progress`.
 * Returns true if the caller must clear its cache of names.
 */
bool runtime_namer_begin_batch(struct runtime_namer *namer, uint64_t progress, uint64_t end_time);
/* If so, a frame that is not named during this batch may have no name in a later one. */
bool runtime_namer_is_forgetting(const struct runtime_namer *namer);
void runtime_namer_end_batch(struct runtime_namer *namer, uint64_t start_time);
/* Has perf maps and jitdump files read again when next needed, as a new batch does. */
void runtime_namer_refresh(struct runtime_namer *namer);

/* The results of these two last until the next call of either. */
struct symbol_result runtime_name_frame(struct runtime_namer *namer, enum runtime_id runtime,
					uint64_t value, uint64_t second);
struct symbol_result runtime_name_code(struct runtime_namer *namer, struct process_handle *process,
				       uint64_t address, struct time_span when);

/* `binary` and `function` may be NULL. */
enum splice_role runtime_role(struct runtime_namer *namer, enum runtime_id runtime,
			      struct binary *binary, uint64_t offset, const char *function);
