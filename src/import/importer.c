#include "import/importer.h"

#include <inttypes.h>

#include "base/units.h"
#include "base/writer.h"

void importer_deinit(struct importer *importer)
{
	profile_destroy(importer->profile);
	source_destroy(importer->lines.source);
	array_deinit(&importer->frames);
	array_deinit(&importer->last_frames);
	array_deinit(&importer->last_stacks);
}

void importer_skip_lines(struct importer *importer, uint64_t first, uint64_t count)
{
	if (count && (!importer->bad_lines || first < importer->first_bad_line))
		importer->first_bad_line = first;
	importer->bad_lines += count;
}

void importer_skip_line(struct importer *importer)
{
	importer_skip_lines(importer, importer->lines.number, 1);
}

void importer_refuse_depth(struct importer *importer)
{
	struct source *source = importer->lines.source;

	if (source->failed)
		return;
	error_set(&source->failure, "a stack is deeper than the limit of %s frames",
		  units_count(IMPORT_MAX_DEPTH).text);
	if (importer->lines.number)
		error_prefix(&source->failure, "line %" PRIu64, importer->lines.number);
	source_fail(source);
}

void importer_add(struct importer *importer, uint32_t labels, const double *values)
{
	size_t depth = importer->frames.len, known = MIN(depth, importer->last_frames.len), at = 0;
	const uint32_t *frames = importer->frames.items;
	uint32_t *last = array_reserve(&importer->last_frames, depth);
	uint32_t *stacks = array_reserve(&importer->last_stacks, depth);
	struct sample_key key = { .labels = labels };

	for (; at < known && last[at] == frames[depth - 1 - at]; at++)
		key.stack = stacks[at];
	for (; at < depth; at++) {
		last[at] = frames[depth - 1 - at];
		key.stack = stacks[at] = profile_add_stack(importer->profile, key.stack, last[at]);
	}
	importer->last_frames.len = importer->last_stacks.len = depth;
	importer->frames.len = 0;
	profile_add(importer->profile, key, values);
}

enum frame_kind importer_kind(const struct importer *importer, enum frame_kind kind)
{
	const struct import_options *options = importer->options;
	bool unwanted = frame_kind_is_jit(kind) ? !options->mark_jit
						: kind == FRAME_KERNEL && !options->mark_kernel;

	return options->as_scripts && unwanted ? FRAME_NATIVE : kind;
}

uint32_t importer_string(struct importer *importer, struct span text)
{
	return profile_add_text(importer->profile, text.data, text.size);
}

static uint32_t module_at(struct importer *importer, struct span path)
{
	struct profile *profile = importer->profile;

	return profile_add_module(profile, profile_string(profile, importer_string(importer, path)),
				  NULL);
}

uint32_t importer_frame(struct importer *importer, struct span name, enum frame_kind kind,
			struct span module)
{
	struct frame frame = { .name = importer_string(
				       importer, name.size ? name : span_of(FRAME_NAME_UNKNOWN)) };

	frame.kind = importer_kind(importer, kind);
	frame.module = module_at(importer, module);
	return profile_add_frame(importer->profile, &frame);
}

uint32_t importer_unnamed_frame(struct importer *importer, struct span address,
				enum frame_kind kind, struct span module)
{
	AUTO(writer_deinit) struct writer name = { 0 };
	struct span file = module.size ? span_basename(module) : span_of("unknown");

	writer_char(&name, '[');
	writer_bytes(&name, file.data, file.size);
	if (importer->options->perf.addrs) {
		writer_string(&name, " <");
		writer_bytes(&name, address.data, address.size);
		writer_char(&name, '>');
	}
	writer_char(&name, ']');
	return importer_frame(importer, (struct span){ name.data, name.len }, kind, module);
}

uint32_t importer_inlined(struct importer *importer, uint32_t id)
{
	struct frame frame = *profile_frame(importer->profile, id);

	frame.flags |= FRAME_INLINED;
	return profile_add_frame(importer->profile, &frame);
}
