/*
 * The listener: a thread that waits for the records of in-stack runtimes, in `step_ring`.
 *
 * A large program keeps showing new places in its code, and each one's names must be read before
 * the code is freed. Waking a thread costs more than those reads. So while the finder is idle, the
 * listener does the finder's work itself, and one thread wakes where the collector, the finder and
 * a worker would. If it is ever caught in a read that blocks, it is left there, and the thread that
 * takes its place only passes records on.
 */
#pragma once

#include "runtime/attachments.h"
#include "sampler/ring.h"

struct listener_hooks {
	void *context;
	/* Asks for the finder's attachments, without waiting. False if the finder is busy. */
	bool (*borrow)(void *context);
	/* With them. It may be abandoned in a read, and then they are not given back. */
	void (*learn)(void *context, const struct sent_record *records, size_t count);
	void (*give_back)(void *context);
	/* Without them: leaves a record for the finder; and wakes it, after a run of them. */
	ring_handler *pass_on;
	void (*wake)(void *context);
};

struct listener;

struct listener *listener_create(const struct sampler_plan *plan, struct programs *programs,
				 const struct listener_hooks *hooks, struct error *err);
/* The listener must not have the attachments, or be able to borrow them. Accepts NULL. */
void listener_destroy(struct listener *listener);

/* These two are for the finder. The thread gets the caller's priority. A repeat does nothing. */
int listener_start(struct listener *listener, struct error *err);
/* While the listener has borrowed: if it is blocked in a read, leaves it there and returns true. */
bool listener_abandon(struct listener *listener);

/* For any thread. Passes on all that is in the ring by now. */
void listener_flush(struct listener *listener);
