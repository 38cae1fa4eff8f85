#include "runtime/reuse.h"

#include "base/clock.h"
#include "base/macros.h"
#include "runtime.h"

bool reuse_watch_update(struct reuse_watch *watch, const struct process_memory *memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(watch->counts) && watch->counts[i].address; i++) {
		struct reuse_count *count = &watch->counts[i];
		uint32_t value;

		if (!process_memory_read(memory, count->address, &value, sizeof(value)))
			return false;
		if (value > count->value) {
			count->value = value;
			watch->since = clock_monotonic();
		}
	}
	return true;
}

void reuse_watch_judge(struct reuse_watch *watch, const struct process_memory *memory,
		       uint64_t time, uint64_t *words, size_t count)
{
	if (!reuse_watch_is_set(watch) ||
	    (reuse_watch_update(watch, memory) && watch->since <= time))
		return;
	for (size_t i = 0; i < count; i++) {
		bool has_second = words[i] & TAGGED_HAS_SECOND;

		if (!tagged_runtime(words[i]))
			continue;
		words[i] &= ~TAGGED_VALUE_MASK;
		i += has_second;
	}
}
