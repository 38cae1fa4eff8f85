#include "profile/functions.h"

#include "base/text.h"
#include "profile/lines.h"

struct function_key {
	uint32_t text;
	uint32_t module;
	uint32_t is_group;
	uint32_t start; /* keeps apart two anonymous functions that ran on one line */
};

/* A sum that a sample adds to once at most. */
struct tally {
	double self;
	double total;
	size_t last_sample; /* its index plus one */
};

static void make_index(struct function_index *index, const struct profile *profile, unsigned style)
{
	AUTO(table_deinit) struct table keys = TABLE_OF_KEYS(struct function_key);
	AUTO(intern_deinit) struct intern modules = { 0 };

	*index = (struct function_index){ .profile = profile };
	frame_names_init(&index->names, profile, style);
	index->of_frame = xcalloc(profile->frames.len, sizeof(*index->of_frame));
	for (uint32_t id = 0; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const char *module = text_basename(
			profile_string(profile, profile_module(profile, frame->module)->path));
		const uint32_t start =
			style & FRAME_TEXT_NO_LINE ? 0 : frame_hidden_start(profile, frame);
		const struct function_key key = { index->names.of_frame[id],
						  intern_string(&modules, module),
						  frame->kind == FRAME_GROUP, start };
		bool created;

		index->of_frame[id] = table_index(&keys, table_insert(&keys, &key, &created));
		if (created)
			array_push(&index->functions,
				   (struct function){ intern_get(&index->names.texts, key.text),
						      module, frame->kind });
	}
}

void function_index_init(struct function_index *index, const struct profile *profile)
{
	make_index(index, profile, FRAME_TEXT_DISPLAY);
}

void function_index_init_whole(struct function_index *index, const struct profile *profile)
{
	make_index(index, profile, FRAME_TEXT_NO_LINE);
}

void function_index_deinit(struct function_index *index)
{
	frame_names_deinit(&index->names);
	array_deinit(&index->functions);
	free(index->of_frame);
}

uint32_t *function_index_owners(const struct function_index *lines,
				const struct function_index *whole)
{
	uint32_t *owners = xcalloc(lines->functions.len, sizeof(*owners));

	for (uint32_t id = 0; id < lines->profile->frames.len; id++) {
		bool is_line = frame_shown_line(profile_frame(lines->profile, id));

		owners[lines->of_frame[id]] = is_line ? whole->of_frame[id] : NOT_A_LINE;
	}
	return owners;
}

/* The empty stack has frame 0, which reads [unknown]. */
static uint32_t leaf_function(const struct function_index *index, uint32_t stack)
{
	return index->of_frame[profile_stack(index->profile, stack)->frame];
}

static void count_once(struct tally *tally, size_t sample, double amount)
{
	if (tally->last_sample != sample + 1)
		tally->total += amount;
	tally->last_sample = sample + 1;
}

static int compare_costs(const void *left, const void *right, void *functions)
{
	const struct function_cost *a = left, *b = right;
	const struct function *named = functions;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return strcmp(named[a->function].name, named[b->function].name)
		       ?: strcmp(named[a->function].module, named[b->function].module);
}

static void list_costs(const struct function_index *index, const struct tally *tallies,
		       function_costs *costs)
{
	costs->len = 0;
	for (uint32_t id = 0; id < index->functions.len; id++) {
		if (tallies[id].total > 0)
			array_push(costs, (struct function_cost){ id, tallies[id].self,
								  tallies[id].total });
	}
	if (costs->len)
		qsort_r(costs->items, costs->len, sizeof(*costs->items), compare_costs,
			index->functions.items);
}

void function_index_costs(const struct function_index *index, unsigned value, function_costs *costs)
{
	const struct profile *profile = index->profile;
	AUTO_FREE struct tally *tallies = xcalloc(index->functions.len, sizeof(*tallies));

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t stack = sample->key.stack;

		tallies[leaf_function(index, stack)].self += sample->values[value];
		do {
			count_once(&tallies[leaf_function(index, stack)], i, sample->values[value]);
			stack = profile_stack(profile, stack)->parent;
		} while (stack);
	}
	for (size_t id = 0; id < index->functions.len; id++) {
		if (index->functions.items[id].kind == FRAME_GROUP && !(tallies[id].self > 0))
			tallies[id].total = 0;
	}
	list_costs(index, tallies, costs);
}

struct function_cost function_index_neighbours(const struct function_index *index, unsigned value,
					       const bool *chosen, enum function_relation relation,
					       function_costs *costs)
{
	const struct profile *profile = index->profile;
	AUTO_FREE struct tally *tallies = xcalloc(index->functions.len, sizeof(*tallies));
	struct tally own = { 0 };

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		double amount = sample->values[value];
		uint32_t stack = sample->key.stack, callee = leaf_function(index, stack);

		if (chosen[callee]) {
			own.self += amount;
			count_once(&own, i, amount);
		}
		while ((stack = profile_stack(profile, stack)->parent)) {
			uint32_t caller = leaf_function(index, stack);

			if (chosen[caller])
				count_once(&own, i, amount);
			if (chosen[relation == FUNCTION_CALLERS ? callee : caller])
				count_once(&tallies[relation == FUNCTION_CALLERS ? caller : callee],
					   i, amount);
			callee = caller;
		}
	}
	list_costs(index, tallies, costs);
	return (struct function_cost){ .self = own.self, .total = own.total };
}
