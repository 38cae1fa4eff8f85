/*
 * The in-stack runtime of each process that has one. The finder writes this, and replays read it.
 */
#pragma once

#include "base/workers.h"
#include "runtime/claims.h"
#include "runtime/host.h"
#include "runtime/reuse.h"

struct code_owner {
	struct code_claims claims;
	struct runtime_host host;
	struct reuse_watch reuse;
};

/* Any thread may use it. A process is known by its ID in the process table. */
struct code_owners;

struct code_owners *code_owners_create(void);
void code_owners_destroy(struct code_owners *owners);

/* The first runtime to claim code in a process keeps it. */
void code_owners_add(struct code_owners *owners, uint64_t process, const struct code_owner *owner);
void code_owners_remove(struct code_owners *owners, uint64_t process);

/* Fills `owner`, with no claims if the process has none or `owners` is NULL. */
void code_owners_find(struct code_owners *owners, uint64_t process, struct code_owner *owner);
/* Keeps a later reading of an owner's watch. */
void code_owners_note_reuse(struct code_owners *owners, uint64_t process,
			    const struct reuse_watch *reuse);
/* Reads each owner's watch again, so that a change is dated no later than now. Accepts NULL. */
void code_owners_update_reuse(struct code_owners *owners, struct workers *readers);
