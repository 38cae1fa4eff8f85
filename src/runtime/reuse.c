#include "runtime/reuse.h"

#include <string.h>

#include "base/clock.h"
#include "process/status.h"
#include "runtime.h"
#include "words.h"

/* The count's own slot, or else a free one, or else any. */
static size_t slot_for(const struct reuse_watch *watch, uint64_t address)
{
	size_t slot = hash_mix(address, 0) % ARRAY_SIZE(watch->counts);

	for (size_t i = ARRAY_SIZE(watch->counts); i--;) {
		if (watch->counts[i].address == address)
			return i;
		if (!watch->counts[i].address)
			slot = i;
	}
	return slot;
}

struct reuse_count *reuse_watch_need(struct reuse_watch *watch, uint64_t address)
{
	const size_t slot = slot_for(watch, address);

	if (watch->counts[slot].address != address)
		watch->counts[slot] = (struct reuse_count){ .address = address };
	watch->needed |= 1U << slot;
	return &watch->counts[slot];
}

static bool read_count(struct reuse_count *count, const struct process_memory *memory)
{
	uint32_t value;

	if (!process_memory_read(memory, count->address, &value, sizeof(value)))
		return false;
	value &= ~count->ignored;
	if (value != count->value && (value > count->harmless || count->since))
		count->since = clock_monotonic();
	count->value = value;
	return true;
}

bool reuse_watch_update(struct reuse_watch *watch, const struct process_memory *memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(watch->counts); i++) {
		if (!watch->counts[i].address || read_count(&watch->counts[i], memory))
			continue;
		if (watch->needed >> i & 1)
			return false;
		watch->counts[i].address = 0;
	}
	return true;
}

static bool nothing_was_freed(struct reuse_watch *watch, const struct process_memory *memory,
			      uint64_t time)
{
	if (!watch->needed)
		return !watch->most_age_ns || clock_monotonic() < time + watch->most_age_ns;
	for (size_t i = 0; i < ARRAY_SIZE(watch->counts); i++) {
		struct reuse_count *count = &watch->counts[i];

		if (watch->needed >> i & 1 && (!read_count(count, memory) || count->since > time))
			return false;
	}
	return true;
}

/* Whether the thread's stack still holds the same bytes, from the copy's start up to `end`. */
static bool stack_is_unchanged(const struct process_memory *memory,
			       const struct stack_snapshot *stack, uint64_t end)
{
	char then[SNAPSHOT_PAGE], now[SNAPSHOT_PAGE];

	for (uint64_t at = stack->address, size; at < end; at += size) {
		size = MIN(end - at, SNAPSHOT_PAGE - at % SNAPSHOT_PAGE);
		/* A page of zeros counts as not copied. */
		if (!stack_snapshot_read(stack, at, then, size))
			memset(then, 0, size);
		if (!process_memory_read(memory, at, now, size) || memcmp(then, now, size) != 0)
			return false;
	}
	return end > stack->address;
}

/* Equal bytes alone prove nothing: a later call, in other code, can leave the very same ones. */
static bool has_slept_since(const struct stack_snapshot *stack)
{
	struct task_status status;

	return task_status_read(stack->tid, &status) && !status.is_runnable &&
	       status.switches == stack->switches;
}

void reuse_watch_judge(struct reuse_watch *watch, const struct process_memory *memory,
		       const struct stack_snapshot *stack, uint64_t *words, size_t count)
{
	if (!count || !watch->frames_end || nothing_was_freed(watch, memory, stack->time))
		return;
	/*
	 * What a stack points to is not freed, and if it moves the stack changes. So a thread that
	 * is still in the same sleep keeps its names. A leaf's address is not on the stack.
	 */
	if (!tagged_runtime(words[0]) && stack_is_unchanged(memory, stack, watch->frames_end) &&
	    has_slept_since(stack))
		return;
	for (size_t i = 0; i < count; i++) {
		bool has_second = words[i] & TAGGED_HAS_SECOND;

		if (!tagged_runtime(words[i]))
			continue;
		words[i] &= ~TAGGED_VALUE_MASK;
		i += has_second;
	}
}
