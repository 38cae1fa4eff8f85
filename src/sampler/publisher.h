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
	bool is_owned; /* by the process's `owner` */
};

typedef ARRAY(struct published_mapping) published_mapping_list;

/* See struct publication. */
struct published_process {
	uint64_t time;	 /* at which the mappings are known to be right */
	uint32_t claims; /* what publisher_claims() gave before the owner was looked up */
	bool has_jit;
	uint8_t owner;
	bool owns_new_code;
	published_mapping_list mappings; /* sorted */
};

struct publisher;

struct publisher *publisher_create(const struct sampler_plan *plan, struct programs *programs,
				   const struct log *log, struct error *err);
void publisher_destroy(struct publisher *publisher);

/* Keeps the process's samples from now on apart from those so far. */
void publisher_new_generation(struct publisher *publisher, pid_t pid);
/* Makes the process's samples until then keep their own times, and be deferred. */
void publisher_require_times(struct publisher *publisher, pid_t pid, uint64_t until);
void publisher_withdraw(struct publisher *publisher, pid_t pid);
/* See STACK_LINKS. */
void publisher_set_stack_link(struct publisher *publisher, pid_t tid, uint64_t link);

/* These four may be called from any thread. */

/* Has the process's next sample, or every process's, send a RECORD_PROCESS again. */
void publisher_announce_again(struct publisher *publisher, pid_t pid);
void publisher_announce_all(struct publisher *publisher);
/* A runtime has claimed some of the process's code, which puts its publication out of date. */
void publisher_note_claims(struct publisher *publisher, pid_t pid);
uint32_t publisher_claims(const struct publisher *publisher, pid_t pid);

/* Makes their maps if those were put off. The calls that follow need it to have returned true. */
bool publisher_has_tables(struct publisher *publisher);

/* Whether a sample with this key would find a publication, and one from `since` or later. */
bool publisher_has_process(const struct publisher *publisher, const struct count_key *key,
			   uint64_t since);
void publisher_add_process(struct publisher *publisher, const struct count_key *key,
			   const struct published_process *process);

bool publisher_has_page(const struct publisher *publisher, uint64_t file, uint32_t page);
/* `rules` is the whole list so far. It must come before the rows that refer to it. */
void publisher_add_rules(struct publisher *publisher, const struct unwind_rule *rules,
			 size_t count);
/* Empties that list, and withdraws every page and process. */
void publisher_drop_rules(struct publisher *publisher);
void publisher_add_page(struct publisher *publisher, struct published_file file, uint32_t page,
			const struct unwind_row *rows, size_t count);

/*
 * See address_rules.h. For generated code, `file` is 0. A file must have been given a page first.
 */
void publisher_add_address_rule(struct publisher *publisher, pid_t pid, uint64_t file,
				uint64_t place, struct unwind_rule rule);

uint64_t publisher_pages_evicted(const struct publisher *publisher);
