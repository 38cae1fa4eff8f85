#include "session/naming.h"

#include "base/clock.h"
#include "session/syscalls.h"
#include "session/timeline.h"

enum {
	MAX_CACHED_ADDRESSES = 1 << 18
};

void naming_init(struct naming *naming, const struct session_options *options,
		 const struct sampler_plan *plan, struct python_finder *python,
		 const struct log *log)
{
	*naming = (struct naming){ options, plan,
				   .symbolizer = symbolizer_create(&options->symbols, log) };
	naming->wall_offset = (int64_t)(clock_wall() - clock_monotonic());
	naming->kernel_namer = kernel_namer_create();
	symbolizer_set_kernel_lookup(
		naming->symbolizer,
		(struct kernel_lookup){ kernel_namer_describe, naming->kernel_namer });
	frame_namer_init(&naming->frames, naming->symbolizer, &options->symbols, plan);
	python_namer_init(&naming->python, python);
	labeller_init(&naming->labeller, options, plan);
	findings_init(&naming->findings);
}

void naming_deinit(struct naming *naming)
{
	array_deinit(&naming->stack);
	findings_deinit(&naming->findings);
	postponed_deinit(&naming->postponed);
	labeller_deinit(&naming->labeller);
	python_namer_deinit(&naming->python);
	frame_namer_deinit(&naming->frames);
	symbolizer_destroy(naming->symbolizer);
	kernel_namer_destroy(naming->kernel_namer);
}

static void describe_run(const struct naming *naming, struct profile *profile)
{
	static const char *const modes[] = {
		[SAMPLING_OFF_CPU] = "off-cpu",
		[SAMPLING_RUNQ] = "runq",
		[SAMPLING_WALL] = "wall",
		[SAMPLING_SYSCALLS] = "syscalls",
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
	if (plan_follows_waits(plan)) {
		profile_set_value_type(profile, 1, event, "microseconds");
		profile->shown = 1;
	} else if (plan->config.weight == WEIGHT_SAMPLE_TIME) {
		profile_set_value_type(profile, 1, "cpu", "nanoseconds");
	} else if (plan->config.weight != WEIGHT_NONE) {
		profile_set_value_type(profile, 1, plan->event.weight_name,
				       plan->event.weight_unit);
		profile->shown = 1;
	}
}

/* Times of successive profiles must meet, so small drift is ignored; a step of the clock is not. */
static void follow_wall_clock(struct naming *naming)
{
	int64_t offset = (int64_t)(clock_wall() - clock_monotonic());

	if (llabs(offset - naming->wall_offset) > NS_PER_S)
		naming->wall_offset = offset;
}

void naming_use_profile(struct naming *naming, struct profile *profile)
{
	bool is_new = !profile->info.event;

	if (is_new) {
		follow_wall_clock(naming);
		describe_run(naming, profile);
	}
	if (is_new || profile != naming->frames.profile ||
	    naming->frames.named.len > MAX_CACHED_ADDRESSES) {
		frame_namer_reset(&naming->frames, profile);
		python_namer_reset(&naming->python, profile);
	}
}

static void push_named(struct naming *naming, const char *name, enum frame_kind kind)
{
	array_push(&naming->stack, profile_add_named_frame(naming->frames.profile, name, kind));
}

/* Returns the outcome, which for frame pointers only the names can tell. */
static enum unwind_outcome push_user_frames(struct naming *naming, const struct raw_sample *sample,
					    unnamed_frame_list *unnamed)
{
	const struct raw_stack *raw = sample->stack;
	frame_list *stack = &naming->stack;
	size_t start = stack->len;

	for (size_t i = raw->user.len; i--;) {
		const struct raw_frame *frame = &raw->user.items[i];
		size_t before = stack->len;
		bool has_name = frame_namer_add_user(&naming->frames, raw, frame, stack);

		if (raw->python.len)
			python_namer_note(&naming->python, frame, has_name, stack->items + before,
					  stack->len - before);
		if (has_name)
			continue;
		if (frame->anonymous)
			array_push(unnamed,
				   (struct unnamed_frame){ stack->len - 1, frame->offset });
		else if (frame->binary && i == 0)
			findings_add_unnamed_file(&naming->findings, frame->binary,
						  sample->count.count);
	}
	if (raw->outcome == UNWIND_CHAIN_END && plan_uses_frame_pointers(naming->plan) &&
	    frames_start_at_entry(naming->frames.profile, stack->items + start, stack->len - start))
		return UNWIND_ROOT;
	return raw->outcome;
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
}

/* Returns whether it is whole. The first frame is [truncated] either way, for the caller to skip.
 */
static bool push_stack(struct naming *naming, const struct raw_sample *sample,
		       unnamed_frame_list *unnamed)
{
	struct session_stats *stats = &naming->stats;
	uint64_t samples = sample->count.count;
	enum unwind_outcome outcome;
	bool whole;

	push_named(naming, FRAME_NAME_TRUNCATED, FRAME_MARKER);
	outcome = push_user_frames(naming, sample, unnamed);
	if (sample->stack->python.len &&
	    !python_namer_splice(&naming->python, &sample->stack->python, outcome == UNWIND_ROOT,
				 &naming->stack, unnamed) &&
	    outcome == UNWIND_ROOT)
		outcome = sample->stack->python.len < naming->plan->config.max_depth
				  ? UNWIND_UNREADABLE
				  : UNWIND_MAX_DEPTH;
	frame_namer_add_kernel(&naming->frames, sample->stack, &naming->stack);
	push_leaf(naming, &sample->key);
	whole = (outcome == UNWIND_ROOT || outcome == UNWIND_NO_USER_STACK) &&
		sample->stack->kernel.len < naming->plan->config.trace_depth;
	stats->counted += samples;
	*(sample->key.user.store == STACK_DEFERRED ? &stats->deferred : &stats->in_kernel) +=
		samples;
	stats->outcomes[outcome] += samples;
	stats->whole += whole ? samples : 0;
	return whole;
}

static double weight_value(const struct naming *naming, uint64_t weight)
{
	uint64_t value =
		plan_follows_waits(naming->plan) ? (weight + NS_PER_US / 2) / NS_PER_US : weight;

	return (double)value;
}

static void add_sample(struct naming *naming, const struct raw_batch *batch,
		       const struct raw_sample *sample, uint32_t interval)
{
	AUTO_ARRAY unnamed_frame_list unnamed = { 0 };
	struct profile *profile = naming->frames.profile;
	struct labelled labelled = labeller_label(&naming->labeller, profile, batch, sample);
	const double values[] = { (double)sample->count.count,
				  weight_value(naming, sample->count.weight) };
	struct sample_key key = { labelled.group_stack, labelled.labels, interval, 0 };
	frame_list *stack = &naming->stack;
	bool skip_first = false;

	stack->len = 0;
	if (sample->key.kind == COUNT_SAMPLES) {
		skip_first = push_stack(naming, sample, &unnamed);
	} else if (sample->key.kind == COUNT_UNSAMPLED) {
		push_named(naming, FRAME_NAME_UNSAMPLED, FRAME_MARKER);
	} else {
		push_named(naming, FRAME_NAME_LOST, FRAME_MARKER);
		naming->stats.lost[LOSS_STACKS_FULL] += sample->count.count;
	}
	if (unnamed.len) {
		struct postponed_sample later = {
			sample->stack->process,
			sample->stack->when,
			batch->start + naming->wall_offset,
			key.labels,
			key.stack,
			{ values[0], values[1] },
			{ stack->items + skip_first, stack->len - skip_first, 0 },
			unnamed,
		};

		array_for_each(frame, &unnamed)
			frame->index -= skip_first;
		postponed_add(&naming->postponed, &later);
		return;
	}
	for (size_t i = skip_first; i < stack->len; i++)
		key.stack = profile_add_stack(profile, key.stack, stack->items[i]);
	profile_add(profile, key, values);
}

/* For samples of which nothing is known, not even the process. */
static void add_lost(struct naming *naming, uint64_t samples, uint64_t weight)
{
	struct profile *profile = naming->frames.profile;
	const double values[] = { (double)samples, weight_value(naming, weight) };
	struct sample_key key = { .interval = MAX(profile->intervals.len, 1) - 1 };

	if (!samples && !weight)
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
	labeller_next_batch(&naming->labeller);
	array_for_each(sample, &batch->samples) {
		if (sample->key.kind == COUNT_LATENCY || sample->key.kind == COUNT_SYSCALL_TIME) {
			findings_add_durations(&naming->findings, &sample->key, &sample->count);
			continue;
		}
		if (naming->plan->mode == SAMPLING_SYSCALLS)
			findings_add_syscalls(&naming->findings, sample->key.tag,
					      sample->count.count);
		add_sample(naming, batch, sample, interval);
	}
	naming->stats.taken += batch->tally.taken;
	naming->stats.lost[LOSS_COUNTS_FULL] += batch->tally.counts_full;
	naming->stats.lost[LOSS_MAP_BUSY] += batch->tally.busy;
	add_lost(naming, batch->tally.counts_full + batch->tally.busy, batch->tally.lost_weight);
	python_namer_end_batch(&naming->python, batch->start);
	if (postponed_is_full(&naming->postponed))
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
	if (!naming->postponed.samples.len)
		return;
	symbolizer_next_batch(naming->symbolizer);
	postponed_settle(&naming->postponed, &naming->frames, &naming->findings);
}
