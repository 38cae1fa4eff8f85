#include "session/name/naming.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory_bound.h"
#include "session/name/endings.h"
#include "session/name/precise.h"
#include "session/name/timeline.h"
#include "session/name/verdict.h"
#include "session/syscalls.h"

enum {
	MAX_CACHED_ADDRESSES = 1 << 18,
	/* Over twice what one takes, which keeps the cache well under the size of the profile. */
	CACHED_ADDRESS_BYTES = 256,
};

void naming_init(struct naming *naming, const struct session_options *options,
		 const struct sampler_plan *plan, struct name_feed *feed, const struct log *log)
{
	*naming = (struct naming){ options, plan,
				   .symbolizer = symbolizer_create(&options->symbols, log) };
	naming->log = log;
	naming->wall_offset = (int64_t)(clock_wall() - clock_monotonic());
	naming->kernel_namer = kernel_namer_create();
	symbolizer_set_kernel_lookup(
		naming->symbolizer,
		(struct kernel_lookup){ kernel_namer_describe, naming->kernel_namer });
	naming->runtimes = runtime_namer_create(feed, &options->symbols, log);
	frame_namer_init(&naming->frames, naming->symbolizer, naming->runtimes, &options->symbols,
			 plan);
	naming->side.frames = &naming->frames;
	lock_namer_init(&naming->locks, &naming->frames);
	labeller_init(&naming->labeller, options, plan);
	heap_sites_init(&naming->sites, plan->heap.mode);
	findings_init(&naming->findings);
	naming->findings.counts_time = plan_follows_waits(plan);
	/* On a kernel that is too old for the walkers, dropping an option would not help. */
	if (!plan->legacy)
		naming->findings.switches =
			(struct walker_switches){ options->sampling.no_runtimes,
						  options->sampling.unwind == UNWIND_METHOD_FP };
}

void naming_deinit(struct naming *naming)
{
	array_deinit(&naming->stack);
	findings_deinit(&naming->findings);
	heap_sites_deinit(&naming->sites);
	late_names_deinit(&naming->late);
	labeller_deinit(&naming->labeller);
	lock_namer_deinit(&naming->locks);
	side_namer_deinit(&naming->side);
	frame_namer_deinit(&naming->frames);
	runtime_namer_destroy(naming->runtimes);
	symbolizer_destroy(naming->symbolizer);
	kernel_namer_destroy(naming->kernel_namer);
}

static void describe_run(const struct naming *naming, struct profile *profile)
{
	static const char *const modes[] = {
		[SAMPLING_OFF_CPU] = "off-cpu", [SAMPLING_RUNQ] = "runq",
		[SAMPLING_WALL] = "wall",	[SAMPLING_SYSCALLS] = "syscalls",
		[SAMPLING_LOCKS] = "locks",	[SAMPLING_HEAP] = "heap",
		[SAMPLING_ALLOC] = "alloc",
	};
	const struct sampler_plan *plan = naming->plan;
	const char *event = modes[plan->mode] ?: plan->event.name;

	profile->info.target = profile_add_string(profile, naming->options->target->description);
	profile->info.event = profile_add_string(profile, event);
	profile->info.frequency = plan->frequency;
	profile->info.period = plan->frequency && plan->config.weight == WEIGHT_SAMPLE_TIME
				       ? NS_PER_S / plan->frequency
				       : plan->period;
	group_list_record(profile, &naming->options->groups);
	if (plan->heap.mode) {
		heap_sites_describe(&naming->sites, profile);
	} else if (plan_follows_waits(plan)) {
		profile_set_value_type(profile, 1, event, "microseconds");
		profile->shown = 1;
	} else if (plan->config.weight == WEIGHT_SAMPLE_TIME) {
		profile_set_value_type(profile, 1, "cpu", "nanoseconds");
	} else if (plan->config.weight != WEIGHT_NONE) {
		profile_set_value_type(profile, 1, plan->event.weight_name,
				       plan->event.weight_unit);
		profile->shown = plan->shows_samples ? 0 : 1;
	}
}

/* Times of successive profiles must meet, so small drift is ignored; a step of the clock is not. */
static void follow_wall_clock(struct naming *naming)
{
	int64_t offset = (int64_t)(clock_wall() - clock_monotonic());

	if (llabs(offset - naming->wall_offset) > NS_PER_S)
		naming->wall_offset = offset;
}

static void clear_caches(struct naming *naming, struct profile *profile)
{
	frame_namer_reset(&naming->frames, profile);
	lock_namer_reset(&naming->locks);
	side_namer_reset(&naming->side);
}

void naming_use_profile(struct naming *naming, struct profile *profile)
{
	bool is_new = !profile->info.event;

	if (is_new) {
		follow_wall_clock(naming);
		describe_run(naming, profile);
		naming->room = (struct profile_room){ 0 };
	}
	if (is_new || profile != naming->frames.profile)
		clear_caches(naming, profile);
}

static void push_named(struct naming *naming, const char *name, enum frame_kind kind)
{
	array_push(&naming->stack, profile_add_named_frame(naming->frames.profile, name, kind));
}

static double weight_value(const struct naming *naming, uint64_t weight)
{
	uint64_t value =
		plan_follows_waits(naming->plan) ? (weight + NS_PER_US / 2) / NS_PER_US : weight;

	return (double)value;
}

/* As the findings count it. */
static uint64_t amount_of(const struct naming *naming, struct sample_count count)
{
	return naming->findings.counts_time ? (uint64_t)weight_value(naming, count.weight)
					    : count.count;
}

static void warn_if_unanswered(struct naming *naming, const struct binary *binary)
{
	if ((binary_timeouts(binary) || binary_is_pending(binary)) &&
	    findings_add_unanswered(&naming->findings, binary))
		log_warning(
			naming->log,
			"%s did not answer, so stacks stop there or lack its names; its file system is hung or slow",
			binary_path(binary));
}

static enum unwind_outcome push_user_frames(struct naming *naming, const struct raw_sample *sample,
					    unnamed_frame_list *unnamed)
{
	const struct raw_stack *raw = sample->stack;
	frame_list *stack = &naming->stack;
	struct stack_evidence evidence = { 0 };
	const struct binary *nameless_leaf = NULL;
	enum runtime_id nameless_runtime = RUNTIME_NONE;
	size_t start = stack->len;

	for (size_t i = raw->user.len; i--;) {
		const struct raw_frame *frame = &raw->user.items[i];
		size_t before = stack->len;
		bool has_name = frame_namer_add_user(&naming->frames, raw, frame, stack);

		if (raw->side.len)
			side_namer_note(&naming->side, raw, frame, has_name, stack->items + before,
					stack->len - before);
		if (frame->binary && (!has_name || raw->outcome == UNWIND_TABLES_LATE))
			warn_if_unanswered(naming, frame->binary);
		if (has_name)
			continue;
		nameless_runtime = frame->runtime ?: nameless_runtime;
		if (frame->anonymous)
			array_push(unnamed,
				   (struct unnamed_frame){ stack->len - 1, frame->offset });
		else if (i == 0)
			nameless_leaf = frame->binary;
	}
	evidence.starts_at_entry = plan_uses_frame_pointers(naming->plan) &&
				   frames_start_at_entry(naming->frames.profile,
							 stack->items + start, stack->len - start);
	if (raw->side.len) {
		bool has_root = verdict_of_user_stack(naming->plan, raw, evidence) == UNWIND_ROOT;

		evidence.side_is_cut =
			!side_namer_splice(&naming->side, raw, has_root, stack, unnamed);
		if (!side_namer_kept_leaf(&naming->side))
			nameless_leaf = NULL;
		if (naming->side.lacks_names)
			nameless_runtime = raw->side_runtime;
	}
	if (nameless_leaf)
		findings_add_unnamed_file(&naming->findings, nameless_leaf,
					  amount_of(naming, sample->count));
	if (nameless_runtime)
		findings_add_unnamed_runtime(&naming->findings, nameless_runtime,
					     amount_of(naming, sample->count));
	return verdict_of_user_stack(naming->plan, raw, evidence);
}

static void push_leaf(struct naming *naming, const struct count_key *key)
{
	const struct sampler_plan *plan = naming->plan;

	if (plan->mode == SAMPLING_SYSCALLS)
		push_named(naming, syscall_name(key->tag).text, FRAME_EVENT);
	else if (plan->mode == SAMPLING_WALL && key->phase == PHASE_BLOCKED)
		push_named(naming, FRAME_NAME_BLOCKED, FRAME_BLOCKED);
	else if (plan->mode == SAMPLING_WALL && key->phase == PHASE_RUNNABLE)
		push_named(naming, FRAME_NAME_RUNNABLE, FRAME_RUNNABLE);
	else if (plan->event.is_glob)
		push_named(naming, plan->event.sources.items[key->tag].name, FRAME_EVENT);
	else if (plan_samples_counter(plan) && key->tag == TAG_GUEST)
		push_named(naming, FRAME_NAME_GUEST, FRAME_EVENT);
}

/* What there is room for of a stack. The copy borrows the stack's lists. */
static struct raw_stack part_that_fits(const struct raw_stack *stack, enum sample_room room)
{
	size_t most = room == ROOM_FOR_ALL    ? SIZE_MAX
		      : room == ROOM_FOR_LEAF ? SHORT_STACK_FRAMES
					      : 0;
	struct raw_stack part = { .outcome = stack->outcome };
	const size_t start = offsetof(struct raw_stack, outcome);

	/* The collector may be changing the count of references. */
	memcpy((char *)&part + start, (const char *)stack + start, sizeof(part) - start);
	if (MAX(part.user.len, part.side.len) <= most && (most || !part.kernel.len))
		return part;
	part.user.len = MIN(part.user.len, most);
	part.side.len = MIN(part.side.len, most);
	part.kernel.len = most ? part.kernel.len : 0;
	part.is_shortened = true;
	memory_refuse(MEMORY_PROFILE);
	return part;
}

/*
 * Returns whether it is whole. The first frame is [truncated] either way, for the caller to skip.
 */
static bool push_stack(struct naming *naming, const struct raw_sample *sample,
		       enum sample_room room, unnamed_frame_list *unnamed)
{
	struct raw_sample fitted = *sample;
	struct raw_stack part;
	struct session_stats *stats = &naming->stats;
	uint64_t samples = sample->count.count;
	AUTO_ARRAY frame_list beyond_skid = { 0 };
	enum unwind_outcome outcome;
	bool whole;

	if (naming->plan->config.precise)
		precise_place_leaf(&naming->frames, sample->stack, SKID_OF_TAG(sample->key.tag),
				   &beyond_skid);
	part = part_that_fits(sample->stack, room);
	fitted.stack = &part;
	push_named(naming, FRAME_NAME_TRUNCATED, FRAME_MARKER);
	if (part.is_shortened) {
		push_named(naming, FRAME_NAME_MEMORY_LIMIT, FRAME_MARKER);
		naming->frames.omitted = OMITS_FRAMES;
	}
	outcome = push_user_frames(naming, &fitted, unnamed);
	array_for_each(frame, &beyond_skid)
		array_push(&naming->stack, *frame);
	frame_namer_add_kernel(&naming->frames, &part, &naming->stack);
	push_leaf(naming, &sample->key);
	whole = verdict_is_whole(naming->plan, &part, outcome);
	stats->counted += samples;
	*(sample->key.user.store == STACK_DEFERRED ? &stats->deferred : &stats->in_kernel) +=
		samples;
	stats->outcomes[outcome] += samples;
	findings_add_outcome(&naming->findings, outcome,
			     part.user.len ? part.user.items[part.user.len - 1].runtime
					   : RUNTIME_NONE,
			     amount_of(naming, sample->count));
	naming->findings.named_runtimes = naming->frames.named_runtimes;
	stats->whole += whole ? samples : 0;
	return whole;
}

/* Returns whether they are whole. If not, they start with [truncated]. */
static bool push_waker_frames(struct naming *naming, const struct raw_sample *waker,
			      unnamed_frame_list *unnamed)
{
	frame_list *stack = &naming->stack;
	size_t start = stack->len;
	enum unwind_outcome outcome;

	push_named(naming, FRAME_NAME_TRUNCATED, FRAME_MARKER);
	outcome = push_user_frames(naming, waker, unnamed);
	if (!verdict_is_whole(naming->plan, waker->stack, outcome))
		return false;
	memmove(stack->items + start, stack->items + start + 1,
		(--stack->len - start) * sizeof(*stack->items));
	array_for_each(frame, unnamed)
		frame->index--;
	return true;
}

/* Adds what follows the waiter's frames. Returns whether that is whole. */
static bool push_ending(struct naming *naming, const struct raw_batch *batch,
			const struct raw_sample *sample, const char *lock,
			unnamed_frame_list *unnamed)
{
	struct ending ending = { sample->ending.how, lock, NULL };
	AUTO_ARRAY unnamed_frame_list wakers_unnamed = { 0 };
	AUTO_ARRAY frame_list kernel = { 0 };
	frame_list *stack = &naming->stack;
	bool is_task, whole = true;
	size_t holder;

	if (sample->ending.waker != NO_WAKER)
		ending.waker = &batch->samples.items[sample->ending.waker];
	is_task = ending_add_frames(&naming->frames, &ending, stack, &kernel);
	holder = stack->len - 1;
	if (is_task && ending.waker)
		whole = push_waker_frames(naming, ending.waker, &wakers_unnamed);
	/* A late sample has one process, so another's code gets no second try at a name. */
	array_for_each(frame, &wakers_unnamed) {
		if (ending.waker->stack->process == sample->stack->process)
			array_push(unnamed, *frame);
	}
	if (lock)
		lock_namer_count(&naming->locks, &naming->findings.locks, sample, lock,
				 &(frame_list){ stack->items + holder, stack->len - holder, 0 });
	array_for_each(frame, &kernel)
		array_push(stack, *frame);
	return whole;
}

/* For the caller to free. NULL if the sample is to be left out. */
static char *name_lock(struct naming *naming, const struct raw_sample *sample)
{
	const struct raw_sample uncounted = { .stack = sample->stack };
	AUTO_ARRAY unnamed_frame_list unnamed = { 0 };
	char *name;

	push_user_frames(naming, &uncounted, &unnamed);
	name = lock_namer_name(&naming->locks, &naming->findings.locks, sample, &naming->stack);
	naming->stack.len = 0;
	naming->stats.taken -= name ? 0 : sample->count.count;
	return name;
}

static void add_sample(struct naming *naming, const struct raw_batch *batch,
		       const struct raw_sample *sample, uint32_t interval)
{
	AUTO_ARRAY unnamed_frame_list unnamed = { 0 };
	struct profile *profile = naming->frames.profile;
	enum sample_room room = profile_room_for(&naming->room, sample->key.pid);
	struct labelled labelled =
		room == ROOM_FOR_VALUES ? (struct labelled){ 0 }
					: labeller_label(&naming->labeller, profile, batch, sample);
	const double values[] = { (double)sample->count.count,
				  weight_value(naming, sample->count.weight) };
	struct sample_key key = { labelled.group_stack, labelled.labels, interval, 0 };
	uint64_t site = naming->plan->heap.mode ? heap_site_id(&sample->key) : 0;
	uint64_t time = batch->start + naming->wall_offset;
	frame_list *stack = &naming->stack;
	AUTO_FREE char *lock = NULL;
	bool skip_first = false;

	stack->len = 0;
	naming->frames.omitted = OMITS_NOTHING;
	if (sample->key.kind == COUNT_SAMPLES) {
		if (naming->plan->mode == SAMPLING_LOCKS && !(lock = name_lock(naming, sample)))
			return;
		naming->frames.name_limit = profile_room_name_limit(&naming->room, profile);
		skip_first = push_stack(naming, sample, room, &unnamed);
		if (naming->plan->joins && !push_ending(naming, batch, sample, lock, &unnamed))
			naming->stats.whole -= skip_first ? sample->count.count : 0;
		naming->frames.name_limit = SIZE_MAX;
		naming->stats.omitting[naming->frames.omitted] += sample->count.count;
		if (naming->frames.omitted)
			key.labels =
				labels_with_omission(profile, key.labels, naming->frames.omitted);
	} else if (sample->key.kind == COUNT_UNSAMPLED) {
		push_named(naming, FRAME_NAME_UNSAMPLED, FRAME_MARKER);
	} else {
		push_named(naming, FRAME_NAME_LOST, FRAME_MARKER);
		naming->stats.lost[LOSS_STACKS_FULL] += sample->count.count;
	}
	naming->findings.total += amount_of(naming, sample->count);
	if (site && sample->key.tag == HEAP_FROM_MMAP && heap_sites_is_allocators(profile, stack)) {
		heap_sites_leave_out(&naming->sites, site);
		return;
	}
	if (unnamed.len) {
		struct late_sample later = {
			sample->stack->process,
			sample->stack->when,
			time,
			key.labels,
			key.stack,
			{ values[0], values[1] },
			{ stack->items + skip_first, stack->len - skip_first, 0 },
			unnamed,
			site,
		};

		array_for_each(frame, &unnamed)
			frame->index -= skip_first;
		if (site)
			heap_sites_name_later(&naming->sites, site);
		late_names_add(&naming->late, &later);
		return;
	}
	for (size_t i = skip_first; i < stack->len; i++)
		key.stack = profile_add_stack(profile, key.stack, stack->items[i]);
	if (site)
		heap_sites_name(&naming->sites, profile, site, key, time);
	else
		profile_add(profile, key, values);
}

/* For samples of which nothing is known, not even the process. */
static void add_lost(struct naming *naming, uint64_t samples, uint64_t weight)
{
	struct profile *profile = naming->frames.profile;
	const double values[] = { (double)samples, weight_value(naming, weight) };
	struct sample_key key = { .interval = MAX(profile->intervals.len, 1) - 1 };

	naming->findings.total +=
		amount_of(naming, (struct sample_count){ .count = samples, .weight = weight });
	/* An allocation's site still has its bytes, and adds those as [lost]. */
	if ((!samples && !weight) || naming->plan->heap.mode)
		return;
	key.stack = profile_add_stack(
		profile, 0, profile_add_named_frame(profile, FRAME_NAME_LOST, FRAME_MARKER));
	profile_add(profile, key, values);
}

void naming_add_batch(struct naming *naming, const struct raw_batch *batch)
{
	struct profile *profile = naming->frames.profile;
	struct interval time = { batch->start + naming->wall_offset, batch->end - batch->start };
	uint32_t interval = naming->options->timeline ? timeline_extend(profile, time) : 0;

	if (!profile->info.start_ns)
		profile->info.start_ns = time.start_ns;
	profile->info.duration_ns += time.duration_ns;
	array_for_each(event, &batch->kernel_symbols)
		symbolizer_note_kernel_symbol(naming->symbolizer, event);
	symbolizer_next_batch(naming->symbolizer);
	if (runtime_namer_begin_batch(naming->runtimes, batch->names_progress, batch->end) ||
	    naming->frames.named.len >
		    MIN(MAX_CACHED_ADDRESSES, memory_share(MEMORY_PROFILE) / CACHED_ADDRESS_BYTES))
		clear_caches(naming, profile);
	labeller_next_batch(&naming->labeller);
	array_for_each(sample, &batch->samples) {
		if (sample->key.kind == COUNT_LATENCY || sample->key.kind == COUNT_SYSCALL_TIME) {
			findings_add_durations(&naming->findings, &sample->key, &sample->count);
			continue;
		}
		if (sample->key.join == JOIN_WAKER)
			continue;
		if (naming->plan->mode == SAMPLING_SYSCALLS)
			findings_add_syscalls(&naming->findings, sample->key.tag,
					      sample->count.count);
		add_sample(naming, batch, sample, interval);
		profile_room_charge(&naming->room, profile, sample->key.pid, naming->stack.len);
		if (memory_is_bounded() && late_names_is_full(&naming->late))
			naming_settle(naming);
	}
	if (naming->plan->heap.mode) {
		heap_sites_update(&naming->sites, profile, &batch->sites, time);
		heap_sites_stats(&naming->sites, profile, &naming->stats.heap);
	}
	naming->stats.taken += batch->tally.taken;
	naming->stats.lost[LOSS_COUNTS_FULL] += batch->tally.counts_full;
	naming->stats.lost[LOSS_MAP_BUSY] += batch->tally.busy;
	naming->stats.lost[LOSS_QUEUE_FULL] += batch->dropped;
	naming->stats.mapping_records_lost += batch->kernel_symbols_lost;
	add_lost(naming, batch->tally.counts_full + batch->tally.busy + batch->dropped,
		 batch->tally.lost_weight);
	frame_namer_keep_names(&naming->frames, &batch->sleepers);
	runtime_namer_end_batch(naming->runtimes, batch->start);
	if (late_names_is_full(&naming->late))
		naming_settle(naming);
}

void naming_add_missed(struct naming *naming, uint64_t hits)
{
	naming->stats.taken += hits;
	naming->stats.lost[LOSS_MISSED] += hits;
	add_lost(naming, hits, 0);
}

void naming_settle(struct naming *naming)
{
	if (!naming->late.samples.len)
		return;
	runtime_namer_refresh(naming->runtimes);
	late_names_settle(&naming->late, &naming->frames, &naming->findings, &naming->sites);
}
