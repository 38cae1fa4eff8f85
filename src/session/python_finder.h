/*
 * The collector's part in Python frames. It looks for an interpreter in each process, tells the
 * BPF programs where it is, and keeps the names that they send.
 */
#pragma once

#include "base/log.h"
#include "process/table.h"
#include "sampler/programs.h"
#include "symbols/python/store.h"

struct python_finder;

/* The arguments must outlive it, and the programs' plan must have Python frames. */
struct python_finder *python_finder_create(struct programs *programs, const struct log *log,
					   struct error *err);
void python_finder_destroy(struct python_finder *finder);

/* These three accept a NULL finder. The first is cheap for a process that it has had before. */
void python_finder_sampled(struct python_finder *finder, const struct process *process);
void python_finder_mapped(struct python_finder *finder, const struct process *process);
void python_finder_forget(struct python_finder *finder, const struct process *process);

/* The rest may be called from any thread. */
struct python_store *python_finder_names(const struct python_finder *finder);
/* As python_store_age(), and has the names that are in use sent again. */
bool python_finder_age_names(struct python_finder *finder);
