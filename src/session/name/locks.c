#include "session/name/locks.h"

#include <inttypes.h>

#include "profile/frame_text.h"
#include "runtime/futex/waits.h"
#include "symbols/demangle.h"

enum {
	MAX_VARIABLES = 1 << 16,
	/* Of a pthread read-write lock. A larger variable may hold several locks. */
	LARGEST_LOCK = 56,
};

struct known_variable {
	struct {
		uint64_t binary, code_offset, distance;
	} key;
	uint32_t name; /* in `names` */
	bool has_name;
	enum futex_wait wait;
};

void lock_namer_init(struct lock_namer *namer, struct frame_namer *frames)
{
	*namer = (struct lock_namer){ frames, .variables = TABLE_OF(struct known_variable, key) };
}

void lock_namer_deinit(struct lock_namer *namer)
{
	table_deinit(&namer->variables);
	intern_deinit(&namer->names);
	array_deinit(&namer->known_waits);
}

void lock_namer_reset(struct lock_namer *namer)
{
	namer->known_waits.len = 0;
}

static void describe_variable(struct lock_namer *namer, const struct variable_place *place,
			      struct known_variable *known)
{
	struct variable variable = symbolize_variable(namer->frames->symbolizer, place);
	AUTO_FREE char *symbol = variable.name, *readable = NULL, *name = NULL;

	if (!symbol)
		return;
	if (!namer->frames->options->no_demangle)
		readable = demangle(symbol);
	variable.offset -= MIN(variable.offset, FUTEX_WITHIN_LOCK(place->distance));
	if (variable.size > LARGEST_LOCK && variable.offset)
		name = xasprintf("%s+0x%" PRIx64, readable ?: symbol, variable.offset);
	known->name = intern_string(&namer->names, name ?: readable ?: symbol);
	known->has_name = true;
	known->wait = futex_wait_of_variable(symbol);
}

static struct known_variable find_variable(struct lock_namer *namer,
					   const struct variable_place *place)
{
	struct known_variable probe = { 0 }, *known;
	bool is_new;

	if (!place->binary)
		return probe;
	if (namer->variables.len >= MAX_VARIABLES)
		table_clear(&namer->variables);
	probe.key.binary = binary_id(place->binary);
	probe.key.code_offset = place->code_offset;
	probe.key.distance = place->distance;
	known = table_insert(&namer->variables, &probe.key, &is_new);
	if (is_new)
		describe_variable(namer, place, known);
	return *known;
}

static enum futex_wait wait_of_frame(struct lock_namer *namer, uint32_t id)
{
	while (namer->known_waits.len <= id)
		array_push(&namer->known_waits, 0);
	if (!namer->known_waits.items[id]) {
		AUTO(writer_deinit) struct writer text = { 0 };

		frame_text_write(&text, namer->frames->profile, id, FRAME_TEXT_DISPLAY);
		namer->known_waits.items[id] = 1 + futex_wait_of_frame(writer_text(&text));
	}
	return namer->known_waits.items[id] - 1;
}

static enum futex_wait wait_of_stack(struct lock_namer *namer, const frame_list *stack)
{
	enum futex_wait wait = FUTEX_WAIT_UNKNOWN;
	bool has_runtime_below = false;

	for (size_t i = stack->len; i--;) {
		enum futex_wait shown = wait_of_frame(namer, stack->items[i]);
		bool is_runtime = frame_kind_is_runtime(
			profile_frame(namer->frames->profile, stack->items[i])->kind);
		bool is_innermost = is_runtime ? !has_runtime_below : i == stack->len - 1;

		if (shown == FUTEX_WAIT_IDLE_IF_INNERMOST)
			shown = is_innermost ? FUTEX_WAIT_IDLE : FUTEX_WAIT_UNKNOWN;
		wait = MAX(wait, shown);
		has_runtime_below |= is_runtime;
	}
	return wait;
}

char *lock_namer_name(struct lock_namer *namer, struct lock_totals *totals,
		      const struct raw_sample *sample, const frame_list *waiter)
{
	struct known_variable variable = find_variable(namer, &sample->stack->lock);
	enum futex_wait shown = wait_of_stack(namer, waiter), wait = MAX(variable.wait, shown);

	if (sample->ending.how ==
	    (futex_wait_lock_name(wait) ? JOIN_UNLESS_PARKED : JOIN_IF_PARKED))
		return NULL;
	if (wait == FUTEX_WAIT_IDLE || wait == FUTEX_WAIT_SIGNAL) {
		totals->idle_ns += sample->count.weight;
		return NULL;
	}
	if (futex_wait_lock_name(wait))
		return xstrdup(futex_wait_lock_name(wait));
	if (variable.has_name)
		return xstrdup(intern_get(&namer->names, variable.name));
	return xasprintf("0x%" PRIx64, (uint64_t)LOCK_OF(key_link(&sample->key)));
}

/* The frame that best stands for a holder's stack: the innermost that is the program's own. */
static uint32_t holder_frame(const struct profile *profile, const frame_list *holder)
{
	uint32_t best = holder->items[0];
	bool has_runtime = false;

	array_for_each(id, holder) {
		const struct frame *frame = profile_frame(profile, *id);
		bool is_runtime = frame_kind_is_runtime(frame->kind);

		if ((is_runtime || !has_runtime) &&
		    !futex_is_lock_code(profile_string(profile, frame->name))) {
			best = *id;
			has_runtime = is_runtime;
		}
	}
	return best;
}

void lock_namer_count(const struct lock_namer *namer, struct lock_totals *totals,
		      const struct raw_sample *sample, const char *lock, const frame_list *holder)
{
	const struct profile *profile = namer->frames->profile;
	/* In the entry that the stacks were taken under, `last` is a time and not a length. */
	uint64_t longest_ns = sample->count.first ? 0 : sample->count.last;
	AUTO(writer_deinit) struct writer name = { 0 };

	frame_text_write(&name, profile, holder_frame(profile, holder), FRAME_TEXT_DISPLAY);
	lock_totals_add(totals, (struct lock_row){ lock, sample->key.pid, sample->count.count,
						   sample->count.weight, longest_ns,
						   writer_text(&name), 0 });
}
