/*
 * Each call of the eval loop runs a "run" of Python frames: one before 3.11, any number since.
 * Runs and eval frames are paired from the leaf, which is the end that no stack ever lacks. Where
 * the counts differ, the Python frames still keep their order, and none is dropped.
 */
#include "symbols/python/splice.h"

#include "python.h"

struct splice {
	const struct python_stacks *stacks;
	python_step_list *steps;
	size_t words_left; /* the next word is the one before this index */
};

static bool is_code(uint64_t word, enum python_special_code code)
{
	return (word & PYTHON_CODE_MASK) == code;
}

/* Adds the outermost run that is left. False if it has no frames. */
static bool add_run(struct splice *splice)
{
	const uint64_t *words = splice->stacks->words;
	size_t before = splice->steps->len;

	do {
		size_t index = --splice->words_left;

		if (!is_code(words[index], PYTHON_CODE_NO_FRAME))
			array_push(splice->steps, (struct python_step){ index, true });
	} while (splice->words_left && !(words[splice->words_left - 1] & PYTHON_WORD_ENTRY));
	return splice->steps->len > before;
}

static size_t count_runs(const uint64_t *words, size_t count)
{
	size_t runs = 0;

	for (size_t i = 0; i < count; i++)
		runs += (words[i] & PYTHON_WORD_ENTRY) || i + 1 == count;
	return runs;
}

/*
 * For a few instructions at each end of its life, an eval loop has no Python frame. That shows as
 * one eval frame too many, where all of them can be counted.
 */
static bool innermost_eval_is_idle(const struct python_stacks *stacks, size_t runs)
{
	size_t evals = 0;

	for (size_t i = stacks->role_count; i--;) {
		evals += stacks->roles[i] == PYTHON_ROLE_EVAL;
		if (stacks->roles[i] == PYTHON_ROLE_GREENLET && evals >= runs)
			return evals == runs + 1;
	}
	return stacks->whole && evals == runs + 1;
}

/* The native frames from `first` to before `end` hold `count` eval frames, which get runs. */
struct pairing {
	size_t first;
	size_t end;
	size_t count;
};

static struct pairing pair_from_leaf(const struct python_stacks *stacks, size_t runs, bool skip)
{
	struct pairing pairing = { .end = stacks->role_count };

	for (size_t i = stacks->role_count; i-- && pairing.count < runs;) {
		if (stacks->roles[i] != PYTHON_ROLE_EVAL)
			continue;
		if (skip) {
			pairing.end = i;
			skip = false;
		} else {
			pairing.first = i;
			pairing.count++;
		}
	}
	return pairing;
}

static size_t leaf_function(const struct python_stacks *stacks)
{
	size_t index = stacks->role_count ? stacks->role_count - 1 : 0;

	while (index && stacks->roles[index] == PYTHON_ROLE_INLINED)
		index--;
	return index;
}

bool python_splice(const struct python_stacks *stacks, python_step_list *steps)
{
	const size_t count = stacks->word_count;
	const bool cut = count && is_code(stacks->words[count - 1], PYTHON_CODE_TRUNCATED);
	struct splice splice = { stacks, steps, count - cut };
	const size_t runs = count_runs(stacks->words, splice.words_left);
	const struct pairing pairing =
		pair_from_leaf(stacks, runs, !cut && innermost_eval_is_idle(stacks, runs));
	bool whole = stacks->whole, in_loop = false;
	size_t i = 0;

	steps->len = 0;
	if (runs && whole && !pairing.count) {
		/* Nothing tells where the frames belong, but that the leaf runs beneath them. */
		i = leaf_function(stacks);
		whole = false;
	} else if (runs && cut && (whole || pairing.count == runs)) {
		/* What lies above the outermost run did not call it directly. */
		i = pairing.first;
		whole = false;
	}
	for (; whole && i < pairing.first; i++)
		array_push(steps, (struct python_step){ i, false });
	for (size_t unpaired = runs - pairing.count; unpaired; unpaired--)
		add_run(&splice);
	for (; i < stacks->role_count; i++) {
		uint8_t role = stacks->roles[i];

		if (role == PYTHON_ROLE_EVAL)
			in_loop = i >= pairing.first && i < pairing.end && splice.words_left &&
				  add_run(&splice);
		else if (role != PYTHON_ROLE_HANDLER && role != PYTHON_ROLE_INLINED)
			in_loop = false;
		if (!in_loop || role == PYTHON_ROLE_INLINED)
			array_push(steps, (struct python_step){ i, false });
	}
	return whole;
}
