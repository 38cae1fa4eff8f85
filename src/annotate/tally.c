#include "annotate/tally.h"

#include <string.h>

#include "profile/lines.h"

struct function_id function_id_of(const struct profile *profile, uint32_t id)
{
	const struct frame *frame = profile_frame(profile, id);
	const struct module *module = profile_module(profile, frame->module);

	return (struct function_id){
		.name = profile_string(profile, frame->name),
		.module = profile_string(profile, module->path),
		.build_id = profile_string(profile, module->build_id),
		.file = profile_string(profile, frame->module ? 0 : frame->file),
		.line = frame_function_line(profile, frame),
	};
}

bool function_id_equal(const struct function_id *a, const struct function_id *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->module, b->module) &&
	       !strcmp(a->build_id, b->build_id) && !strcmp(a->file, b->file) && a->line == b->line;
}

void cost_add(struct cost *cost, size_t sample, double amount, bool is_self)
{
	cost->self += is_self ? amount : 0;
	cost->total += cost->last_sample != sample + 1 ? amount : 0;
	cost->last_sample = sample + 1;
}

static void add_frame(void *context, size_t index, uint32_t id, double amount, bool is_self)
{
	struct tally *tally = context;
	const struct frame *frame = profile_frame(tally->profile, id);
	const struct sample *sample = profile_sample(tally->profile, index);
	const bool has_line = frame->file && frame->line && !tally->lacks_lines;
	struct line_cost probe = { .key = { has_line ? frame->file : 0,
					    has_line ? frame->line : 0 } };
	struct line_cost *line;

	if (!tally->is_chosen[id])
		return;
	line = table_insert(&tally->lines, &probe.key, NULL);
	if (tally->cost.last_sample != index + 1) {
		uint32_t comm = profile_label_value(tally->profile, sample->key.labels, LABEL_COMM);

		table_insert(&tally->comms, &comm, NULL);
	} else {
		is_self = false; /* it recursed, and the inner call has the sample */
	}
	tally->kind = frame->kind;
	cost_add(&tally->cost, index, amount, is_self);
	cost_add(&line->cost, index, amount, is_self);
	if (!(frame->flags & FRAME_NAMELESS))
		line->start = frame->start;
	if (frame->address) {
		struct address_cost *at = table_insert(&tally->addresses, &frame->address, NULL);

		cost_add(&at->cost, index, amount, is_self);
	}
}

void tally_visit_frames(const struct profile *profile, frame_visitor *visit, void *context)
{
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		bool compiled_self = true, runtime_self = true;

		for (uint32_t stack = sample->key.stack; stack;
		     stack = profile_stack(profile, stack)->parent) {
			uint32_t id = profile_stack(profile, stack)->frame;
			const struct frame *frame = profile_frame(profile, id);
			bool is_runtime = frame_kind_is_runtime(frame->kind);
			bool is_inlined = frame->flags & FRAME_INLINED;

			if (frame->kind != FRAME_GROUP)
				visit(context, i, id, sample->values[profile->shown],
				      is_runtime ? runtime_self : compiled_self);
			compiled_self &= is_inlined;
			runtime_self &= !is_runtime || is_inlined;
		}
	}
}

void tally_init(struct tally *tally, const struct profile *profile, struct function_id function)
{
	*tally = (struct tally){
		.profile = profile,
		.function = function,
		.is_chosen = xcalloc(profile->frames.len, sizeof(bool)),
		.lacks_lines = function.line && !profile_shows_lines(profile),
		.lines = TABLE_OF(struct line_cost, key),
		.addresses = TABLE_OF(struct address_cost, address),
		.comms = TABLE_OF_KEYS(uint32_t),
	};
	for (uint32_t id = 1; id < profile->frames.len; id++) {
		struct function_id other = function_id_of(profile, id);

		tally->is_chosen[id] = function_id_equal(&function, &other);
	}
	tally_visit_frames(profile, add_frame, tally);
}

void tally_deinit(struct tally *tally)
{
	free(tally->is_chosen);
	table_deinit(&tally->lines);
	table_deinit(&tally->addresses);
	table_deinit(&tally->comms);
}
