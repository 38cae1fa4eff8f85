/*
 * Hands the kernel what it needs to walk a process's stack by itself: see include/published.h.
 *
 * The arena is filled from one end. When it is full, everything is evicted at once, and what is
 * still in use comes back as its samples are deferred.
 */
#pragma once

#include "published.h"
#include "sample.h"
#include "sampler/programs.h"

struct published_file {
	uint64_t id; /* 0 for anonymous memory */
	uint64_t size;
};

struct published_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct published_file file;
};

struct publisher;

struct publisher *publisher_create(const struct sampler_plan *plan, struct programs *programs,
				   struct error *err);
void publisher_destroy(struct publisher *publisher);

/* Keeps the process's samples from now on apart from those so far. */
void publisher_new_generation(struct publisher *publisher, pid_t pid);
/* Makes the process's samples until then keep their own times, and be deferred. */
void publisher_require_times(struct publisher *publisher, pid_t pid, uint64_t until);
void publisher_withdraw(struct publisher *publisher, pid_t pid);

/* The rest needs a plan with tables. */

/* Whether a sample with this key would find a publication. */
bool publisher_has_process(const struct publisher *publisher, const struct count_key *key);
/* `mappings` are sorted, and known to be right at `time`. */
void publisher_add_process(struct publisher *publisher, const struct count_key *key, uint64_t time,
			   bool has_jit, const struct published_mapping *mappings, size_t count);

bool publisher_has_page(const struct publisher *publisher, uint64_t file, uint32_t page);
/* `rules` is the whole list so far. It must come before the rows that refer to it. */
void publisher_add_rules(struct publisher *publisher, const struct unwind_rule *rules,
			 size_t count);
void publisher_add_page(struct publisher *publisher, struct published_file file, uint32_t page,
			const struct unwind_row *rows, size_t count);

uint64_t publisher_pages_evicted(const struct publisher *publisher);
