#include "session/collect/outbox.h"

#include "base/memory_bound.h"

void outbox_init(struct outbox *outbox, size_t limit)
{
	*outbox = (struct outbox){ .limit = limit };
}

void outbox_deinit(struct outbox *outbox)
{
	while (outbox->first) {
		struct raw_batch *batch = outbox->first;

		outbox->first = batch->next;
		raw_batch_destroy(batch);
	}
}

static size_t batch_bytes(const struct raw_batch *batch)
{
	size_t bytes = sizeof(*batch) + batch->samples.cap * sizeof(*batch->samples.items) +
		       batch->sleepers.cap * sizeof(struct raw_stack *) +
		       batch->kernel_symbols.cap * sizeof(*batch->kernel_symbols.items);

	array_for_each(sample, &batch->samples)
		bytes += raw_stack_bytes(sample->stack);
	return bytes;
}

static void drop_samples(struct raw_batch *batch)
{
	array_for_each(sample, &batch->samples) {
		raw_stack_unref(sample->stack);
		/* These repeat what other keys count. */
		if (sample->key.kind == COUNT_LATENCY || sample->key.kind == COUNT_SYSCALL_TIME ||
		    sample->ending.how == JOIN_IF_PARKED)
			continue;
		batch->dropped += sample->count.count;
		batch->tally.lost_weight += sample->count.weight;
	}
	array_deinit(&batch->samples);
	batch->only_totals = true;
}

/* Both have only their totals, so a run of such batches takes no more room than one. */
static void merge(struct raw_batch *earlier, const struct raw_batch *later)
{
	earlier->end = later->end;
	earlier->names_progress = later->names_progress;
	earlier->dropped += later->dropped;
	earlier->tally.taken += later->tally.taken;
	earlier->tally.counts_full += later->tally.counts_full;
	earlier->tally.busy += later->tally.busy;
	earlier->tally.lost_weight += later->tally.lost_weight;
	earlier->kernel_symbols_lost += later->kernel_symbols_lost;
	array_for_each(site, &later->sites)
		array_push(&earlier->sites, *site);
	array_for_each(event, &later->kernel_symbols)
		raw_batch_add_kernel_symbol(earlier, event);
}

void outbox_add(struct outbox *outbox, struct raw_batch *batch)
{
	batch->bytes = batch_bytes(batch);
	if (outbox->first &&
	    outbox->bytes + batch->bytes > MIN(outbox->limit, memory_share(MEMORY_STACKS))) {
		drop_samples(batch);
		batch->bytes = batch_bytes(batch);
	}
	if (batch->only_totals && outbox->last->only_totals) {
		merge(outbox->last, batch);
		raw_batch_destroy(batch);
		return;
	}
	outbox->bytes += batch->bytes;
	*(outbox->first ? &outbox->last->next : &outbox->first) = batch;
	outbox->last = batch;
	if (!outbox->held)
		outbox->held = batch;
}

static bool is_ready(const struct raw_stack *stack, bool waits_for_files)
{
	if (!stack)
		return true;
	array_for_each(frame, &stack->user) {
		if (waits_for_files && frame->binary && binary_is_pending(frame->binary))
			return false;
	}
	return !stack->is_waiting;
}

bool outbox_release(struct outbox *outbox, uint64_t overdue)
{
	const struct raw_batch *was_held = outbox->held;

	while (outbox->held) {
		const struct raw_batch *batch = outbox->held;

		if (outbox->checked == batch->samples.len) {
			outbox->held = batch->next;
			outbox->checked = 0;
		} else if (is_ready(batch->samples.items[outbox->checked].stack,
				    batch->end >= overdue)) {
			outbox->checked++;
		} else {
			break;
		}
	}
	return outbox->held != was_held;
}

uint64_t outbox_held_since(const struct outbox *outbox)
{
	return outbox->held ? outbox->held->end : UINT64_MAX;
}

struct raw_batch *outbox_take(struct outbox *outbox)
{
	struct raw_batch *ready = outbox->first, **link = &ready;

	for (; *link != outbox->held; link = &(*link)->next)
		outbox->bytes -= (*link)->bytes;
	*link = NULL;
	outbox->first = outbox->held;
	return ready;
}
