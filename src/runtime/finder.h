/*
 * The finder: a thread that finds the runtimes in processes, and learns the names of their IDs.
 * That means reading files and other processes' memory, which the collector must not wait for. So
 * the collector only leaves it messages, in an inbox of bounded size. While the finder is idle, the
 * listener (listener.h) may borrow its attachments to learn names.
 *
 * If the inbox overflows, the finder starts afresh. Each process is found again at its next sample,
 * and each name is sent again.
 */
#pragma once

#include "base/log.h"
#include "process/table.h"
#include "runtime/names.h"
#include "runtime/owners.h"

struct runtime_finder;

/* The plan must have runtimes. All four must outlive the finder. */
struct runtime_finder *runtime_finder_create(const struct sampler_plan *plan,
					     struct programs *programs, struct publisher *publisher,
					     const struct log *log, struct error *err);
void runtime_finder_destroy(struct runtime_finder *finder);
/* The thread inherits the caller's capabilities. `answers_fd` is an eventfd, which it borrows. */
int runtime_finder_start(struct runtime_finder *finder, int answers_fd, struct error *err);

/* What has been learnt comes out here. */
struct name_feed *runtime_finder_feed(const struct runtime_finder *finder);

/* These are for the collector. None of them waits, and all accept a NULL finder. */

/* False if the file is known to hold no runtime. */
bool runtime_finder_mapped(struct runtime_finder *finder, const struct process *process,
			   const struct mapping *mapping);
/* `is_announcement` is true for a RECORD_PROCESS, which may mean that an entry was evicted. */
void runtime_finder_sampled(struct runtime_finder *finder, const struct process *process,
			    bool is_announcement);
void runtime_finder_forget(struct runtime_finder *finder, const struct process *process);
/* Takes a RECORD_RUNTIME. False if it was malformed, or did not fit. */
bool runtime_finder_learn(struct runtime_finder *finder, const void *record, size_t size);
/* Call it after a run of records, which may wait in the inbox until then. */
void runtime_finder_wake(struct runtime_finder *finder);
/* Call it after a drain, so that the progress covers the records that its samples sent. */
void runtime_finder_flush(struct runtime_finder *finder);
/* The progress that the feed will show once the messages so far have been dealt with. */
uint64_t runtime_finder_progress(struct runtime_finder *finder);

/* Whether it has yet to look at a file that the process has mapped. */
bool runtime_finder_is_behind(struct runtime_finder *finder, uint64_t process_id);
/* The in-stack runtimes that it has found, or NULL. */
struct code_owners *runtime_finder_owners(const struct runtime_finder *finder);

/* Makes `answers_fd` readable when the finder next gets further, or at once if it is idle. */
void runtime_finder_await(struct runtime_finder *finder);
