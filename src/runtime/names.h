/*
 * What is known of the runtimes' IDs, on its way from `learn` to `name_frame`. The finder's thread
 * puts it in a feed. The naming thread moves it from there to a store of its own.
 *
 * Programs can make code for ever, so the store must forget. Now and then the finder has the BPF
 * programs forget what they have sent, and says so in the feed. Once the samples from before that
 * moment have been named, the store drops whatever has not been sent again or used since.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "runtime.h"

/* A runtime may keep several parts for one ID, such as its names and the pieces of a line table. */
struct name_key {
	uint64_t id;
	uint32_t runtime;
	uint32_t part;
};

/* Safe to share between two threads. */
struct name_feed;

/* It holds up to `limit` bytes. */
struct name_feed *name_feed_create(size_t limit);
void name_feed_destroy(struct name_feed *feed);
DEFINE_AUTO_PTR(name_feed, name_feed_destroy)

/* Call it before names are learnt. Some runtimes must read more to know a function's start line. */
void name_feed_ask_for_start_lines(struct name_feed *feed);
bool name_feed_wants_start_lines(const struct name_feed *feed);
/* Says which process the next names are of. When memory is short, one that sends many gives way. */
void name_feed_set_source(struct name_feed *feed, uint32_t pid);
/* Copies the bytes. They replace any that the key had. */
void name_feed_put(struct name_feed *feed, struct name_key key, const void *bytes, size_t size);
/* Says that a name was refused for lack of memory before it got here. */
void name_feed_note_refusal(struct name_feed *feed);
/* Whether every name should be sent again: many have been put since last time, or some dropped. */
bool name_feed_wants_resending(struct name_feed *feed);
/* Whether names were dropped, and have not been asked for again yet. */
bool name_feed_has_dropped(struct name_feed *feed);
/* Says that, from `time` on, each ID is sent again when it is next seen. */
void name_feed_note_resending(struct name_feed *feed, uint64_t time);
/* Says how many messages the finder has dealt with. */
void name_feed_advance(struct name_feed *feed, uint64_t progress);
/* Waits until it has dealt with that many. False if the deadline came first. */
bool name_feed_wait(struct name_feed *feed, uint64_t progress, uint64_t deadline);

/* Belongs to one thread. */
struct name_store;

struct name_store *name_store_create(void);
void name_store_destroy(struct name_store *store);
DEFINE_AUTO_PTR(name_store, name_store_destroy)

/* Empties the feed. Returns true if caches of names must be cleared, so that use shows again. */
bool name_store_fill(struct name_store *store, struct name_feed *feed);
/* NULL if unknown. The bytes are aligned for any type, and last until the store next changes. */
const void *name_store_find(struct name_store *store, struct name_key key, size_t *size);
/* Whether names were lately refused for lack of memory, which may be why one is unknown. */
bool name_store_lacks_room(const struct name_store *store);
/* Whether names that are not used now may go at the next name_store_forget(). */
bool name_store_is_forgetting(const struct name_store *store);
/* Says that every sample from before `time` has been named. */
void name_store_forget(struct name_store *store, uint64_t time);
