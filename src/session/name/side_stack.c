#include "session/name/side_stack.h"

#include "runtime/table.h"

void side_namer_deinit(struct side_namer *namer)
{
	array_deinit(&namer->known_roles);
	array_deinit(&namer->roles);
	array_deinit(&namer->steps);
	array_deinit(&namer->native);
}

void side_namer_reset(struct side_namer *namer)
{
	namer->known_roles.len = 0;
}

static enum splice_role role_of(struct side_namer *namer, enum runtime_id runtime,
				const struct raw_frame *address, bool has_name, uint32_t frame)
{
	const struct profile *profile = namer->frames->profile;
	const size_t index = (size_t)frame * RUNTIME_COUNT + runtime;

	if (!has_name)
		return runtime_role(namer->frames->runtimes, runtime, address->binary,
				    address->offset, NULL);
	while (namer->known_roles.len <= index)
		array_push(&namer->known_roles, 0);
	if (!namer->known_roles.items[index])
		namer->known_roles.items[index] =
			1 +
			runtime_role(namer->frames->runtimes, runtime, address->binary,
				     address->offset,
				     profile_string(profile, profile_frame(profile, frame)->name));
	return namer->known_roles.items[index] - 1;
}

void side_namer_note(struct side_namer *namer, const struct raw_stack *raw,
		     const struct raw_frame *address, bool has_name, const uint32_t *frames,
		     size_t count)
{
	array_push(&namer->roles, role_of(namer, raw->side_runtime, address, has_name, frames[0]));
	for (size_t i = 1; i < count; i++)
		array_push(&namer->roles, ROLE_INLINED);
}

bool side_namer_splice(struct side_namer *namer, const struct raw_stack *raw, bool whole,
		       frame_list *stack, unnamed_frame_list *unnamed)
{
	const struct splice_input input = { namer->roles.items,
					    namer->roles.len,
					    whole,
					    raw->side.items,
					    raw->side.len,
					    runtime_by_id(raw->side_runtime)->frames_outlast_eval };
	const size_t start = stack->len - namer->roles.len;
	size_t next = 0, kept = 0;

	whole = splice_stacks(&input, &namer->steps);
	namer->roles.len = namer->native.len = 0;
	for (size_t i = start; i < stack->len; i++)
		array_push(&namer->native, stack->items[i]);
	stack->len = start;
	namer->lacks_names = false;
	array_for_each(step, &namer->steps) {
		if (step->is_side) {
			namer->lacks_names |= !frame_namer_add_runtime(
				namer->frames, raw->side_runtime,
				raw->side.items[step->index] & ~SIDE_WORD_ENTRY, 0, stack);
			continue;
		}
		while (next < unnamed->len && unnamed->items[next].index < start + step->index)
			next++;
		if (next < unnamed->len && unnamed->items[next].index == start + step->index)
			unnamed->items[kept++] =
				(struct unnamed_frame){ stack->len,
							unnamed->items[next++].address };
		array_push(stack, namer->native.items[step->index]);
	}
	unnamed->len = kept;
	return whole;
}

bool side_namer_kept_leaf(const struct side_namer *namer)
{
	const splice_step_list *steps = &namer->steps;

	return steps->len && !steps->items[steps->len - 1].is_side &&
	       steps->items[steps->len - 1].index + 1 == namer->native.len;
}
