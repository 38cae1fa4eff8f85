#include "export/html/data.h"

#include <endian.h>
#include <math.h>

#include "base/text.h"
#include "export/html/samples.h"
#include "export/protobuf.h"
#include "export/style/amount.h"
#include "export/style/caption.h"
#include "export/style/palette_file.h"
#include "profile/frame_choice.h"
#include "profile/frame_order.h"
#include "profile/frame_text.h"
#include "profile/lines.h"

#define SEVERAL UINT32_MAX

/* The frames that read the same. Its module and file are strings, or SEVERAL. */
struct function {
	uint32_t frame;
	uint32_t module;
	uint32_t file;
	uint32_t id; /* in the viewer */
};

struct encoder {
	const struct profile *profile;
	const struct graph_options *options;
	struct writer *out;
	struct palette palette;
	struct palette_file palette_file;
	struct html_samples kept;
	struct frame_order order;
	struct function *functions; /* by rank */
	uint32_t *node_ids;	    /* by stack; 0 if it is not used */
	uint32_t node_count;
	struct table label_sets; /* the IDs of those in use */
};

static void encoder_deinit(struct encoder *encoder)
{
	palette_file_deinit(&encoder->palette_file);
	html_samples_deinit(&encoder->kept);
	frame_order_deinit(&encoder->order);
	free(encoder->functions);
	free(encoder->node_ids);
	table_deinit(&encoder->label_sets);
}

static const struct sample *kept_sample(const struct encoder *encoder, size_t index)
{
	return table_at(&encoder->kept.samples, index);
}

static uint32_t agree(uint32_t known, uint32_t found)
{
	return !known || !found || known == found ? MAX(known, found) : SEVERAL;
}

static void use_frame(struct encoder *encoder, uint32_t id)
{
	const struct frame *frame = profile_frame(encoder->profile, id);
	struct function *function = &encoder->functions[encoder->order.ranks[id]];

	function->frame = function->frame ?: id;
	function->module =
		agree(function->module, profile_module(encoder->profile, frame->module)->path);
	function->file = agree(function->file, frame->file);
}

static void number_what_is_used(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	uint32_t function_count = 1;

	encoder->functions = xcalloc(encoder->order.count, sizeof(*encoder->functions));
	encoder->node_ids = xcalloc(profile->stacks.len, sizeof(*encoder->node_ids));
	for (size_t i = 0; i < encoder->kept.samples.len; i++) {
		const struct sample_key *key = &kept_sample(encoder, i)->key;

		table_insert(&encoder->label_sets, &key->labels, NULL);
		for (uint32_t stack = key->stack; stack && !encoder->node_ids[stack];
		     stack = profile_stack(profile, stack)->parent) {
			encoder->node_ids[stack] = 1;
			use_frame(encoder, profile_stack(profile, stack)->frame);
		}
	}
	encoder->node_count = 1;
	for (size_t stack = 1; stack < profile->stacks.len; stack++) {
		if (encoder->node_ids[stack])
			encoder->node_ids[stack] = encoder->node_count++;
	}
	for (uint32_t rank = 1; rank < encoder->order.count; rank++) {
		if (encoder->functions[rank].frame)
			encoder->functions[rank].id = function_count++;
	}
}

static void write_text(struct writer *out, const char *key, const char *text)
{
	writer_printf(out, "\"%s\":", key);
	text_write_json(out, text ?: "");
	writer_char(out, ',');
}

/* Starts an element of a JSON array. */
static void write_item(struct writer *out, bool first)
{
	writer_string(out, first ? "" : ",");
}

static void write_settings(struct encoder *encoder)
{
	const struct graph_options *options = encoder->options;
	AUTO(writer_deinit) struct writer subtitle = { 0 };
	struct writer *out = encoder->out;

	caption_write_subtitle(&subtitle, encoder->profile, options);
	write_text(out, "subtitle", writer_text(&subtitle));
	write_text(out, "notes", options->notes);
	write_text(out, "nameType", options->name_type);
	write_text(out, "font", options->font_type);
	writer_printf(out,
		      "\"fontSize\":%g,\"frameHeight\":%d,\"reverse\":%d,\"inverted\":%d,"
		      "\"chart\":%d,\"differential\":%d,\"drawn\":%u,\"ownPalette\":%d,",
		      options->font_size, (int)options->frame_height, options->reverse,
		      options->inverted, options->flamechart, encoder->profile->differential,
		      encoder->profile->shown,
		      options->palette == PALETTE_KIND && !options->palette_file);
	writer_printf(out, "\"compareShares\":%d,\"framesChosen\":%d,\"offCpu\":%d,",
		      options->compare_shares, options->frames_chosen,
		      caption_is_off_cpu(encoder->profile));
}

static void write_colors(struct encoder *encoder)
{
	const struct palette *palette = &encoder->palette;
	struct writer *out = encoder->out;

	writer_printf(out, "\"changeColors\":[%u,%u,%u],\"states\":[",
		      palette_change_color(palette, -1), palette_change_color(palette, 0),
		      palette_change_color(palette, 1));
	for (int state = 0; state < PALETTE_STATE_COUNT; state++) {
		write_item(out, !state);
		writer_printf(out, "{\"name\":\"%s\",\"color\":%u}", palette_state_name(state),
			      palette_state_color(state));
	}
	writer_string(out, "],\"categories\":[");
	for (unsigned category = 0; category < PALETTE_CATEGORY_COUNT; category++) {
		write_item(out, !category);
		writer_printf(out, "{\"name\":\"%s\",\"color\":%u}",
			      palette_category_name(category),
			      palette_category_color(palette, category));
	}
	writer_string(out, "],");
}

static void write_units(struct encoder *encoder)
{
	static const char *const styles[] = { "count", "time", "bytes" };
	struct writer *out = encoder->out;

	writer_string(out, "\"units\":[");
	for (unsigned value = 0; value < encoder->profile->value_count; value++) {
		struct amount_unit unit = amount_unit_of(encoder->profile, value, encoder->options);

		write_item(out, !value);
		writer_char(out, '{');
		write_text(out, "name", unit.name);
		write_text(out, "style", styles[unit.style]);
		writer_printf(out, "\"scale\":%.17g}", unit.scale);
	}
	writer_string(out, "],");
}

static void write_bars(struct encoder *encoder)
{
	struct writer *out = encoder->out;

	writer_string(out, "\"bars\":[");
	array_for_each(bar, &encoder->kept.bars) {
		write_item(out, bar == encoder->kept.bars.items);
		writer_printf(out, "{\"start\":%.3f,\"end\":%.3f,\"covered\":%.3f",
			      (double)bar->start_ns / 1e6, (double)bar->end_ns / 1e6,
			      (double)bar->covered_ns / 1e6);
		if (encoder->profile->live_totals.len)
			writer_printf(out, ",\"live\":%.0f", (double)bar->live_bytes);
		writer_char(out, '}');
	}
	writer_string(out, "],");
}

static void write_label_sets(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	struct writer *out = encoder->out;

	writer_string(out, "\"labelSets\":[");
	for (size_t set = 0; set < encoder->label_sets.len; set++) {
		const uint32_t *id = table_at(&encoder->label_sets, set);
		size_t count;
		const struct label *labels = profile_labels(profile, *id, &count);

		write_item(out, !set);
		writer_char(out, '[');
		for (size_t i = 0; i < count; i++) {
			write_item(out, !i);
			writer_char(out, '[');
			text_write_json(out, profile_string(profile, labels[i].key));
			writer_char(out, ',');
			text_write_json(out, profile_string(profile, labels[i].value));
			writer_char(out, ']');
		}
		writer_char(out, ']');
	}
	writer_string(out, "],");
}

static uint32_t add_path(const struct encoder *encoder, struct intern *paths, uint32_t string)
{
	return intern_string(paths, string == SEVERAL ? "(several)"
						      : profile_string(encoder->profile, string));
}

static void write_function(struct encoder *encoder, const struct function *function,
			   struct intern *paths)
{
	AUTO(writer_deinit) struct writer name = { 0 };
	AUTO(writer_deinit) struct writer suffixed = { 0 };
	struct writer *out = encoder->out;
	const struct frame *frame = profile_frame(encoder->profile, function->frame);
	const uint32_t start = frame_function_line(encoder->profile, frame);
	uint32_t module = add_path(encoder, paths, function->module);

	caption_write_frame(&name, encoder->profile, function->frame);
	frame_text_write(&suffixed, encoder->profile, function->frame, FRAME_TEXT_SUFFIXED);
	writer_char(out, '[');
	text_write_json(out, writer_text(&name));
	writer_char(out, ',');
	text_write_json(out, writer_text(&suffixed) + MIN(name.len, suffixed.len));
	writer_printf(
		out, ",%u,%u,%u,%u,", palette_frame_category(encoder->profile, function->frame),
		palette_file_color(&encoder->palette_file, &encoder->palette, function->frame),
		module, add_path(encoder, paths, function->file));
	writer_printf(out, "%u,\"%s\"", frame->line == start ? 0 : frame_shown_line(frame),
		      frame_role_name(frame_role_of(encoder->profile, function->frame)));
	if (start)
		writer_printf(out, ",%u", start);
	writer_char(out, ']');
}

static void write_functions(struct encoder *encoder)
{
	AUTO(intern_deinit) struct intern paths = { 0 };
	struct writer *out = encoder->out;

	writer_string(out, "\"functions\":[");
	for (uint32_t rank = 0; rank < encoder->order.count; rank++) {
		if (rank && !encoder->functions[rank].frame)
			continue;
		write_item(out, !rank);
		write_function(encoder, &encoder->functions[rank], &paths);
	}
	writer_string(out, "],\"paths\":[");
	for (uint32_t id = 0; id < intern_count(&paths); id++) {
		write_item(out, !id);
		text_write_json(out, intern_get(&paths, id));
	}
	writer_string(out, "],");
}

static void write_nodes(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const uint32_t *ids = encoder->node_ids;

	for (uint32_t stack = 1; stack < profile->stacks.len; stack++) {
		if (ids[stack])
			protobuf_varint(encoder->out,
					ids[stack] - ids[profile_stack(profile, stack)->parent]);
	}
	for (uint32_t stack = 1; stack < profile->stacks.len; stack++) {
		uint32_t rank = encoder->order.ranks[profile_stack(profile, stack)->frame];

		if (ids[stack])
			protobuf_varint(encoder->out, encoder->functions[rank].id);
	}
}

static void write_value(struct writer *out, double value)
{
	uint64_t bits;

	if (value < 0x1p51 && value == floor(value)) {
		protobuf_varint(out, 2 * (uint64_t)value);
		return;
	}
	memcpy(&bits, &value, sizeof(bits));
	bits = htole64(bits);
	protobuf_varint(out, 1);
	writer_bytes(out, &bits, sizeof(bits));
}

static void write_samples(struct encoder *encoder)
{
	size_t count = encoder->kept.samples.len;
	struct writer *out = encoder->out;
	uint64_t last = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t node = encoder->node_ids[kept_sample(encoder, i)->key.stack];

		protobuf_varint(out, node >= last ? 2 * (node - last) : 2 * (last - node) - 1);
		last = node;
	}
	for (size_t i = 0; i < count; i++) {
		const void *set =
			table_find(&encoder->label_sets, &kept_sample(encoder, i)->key.labels);

		protobuf_varint(out, table_index(&encoder->label_sets, set));
	}
	for (size_t i = 0; i < count; i++)
		protobuf_varint(out, kept_sample(encoder, i)->key.interval);
	for (unsigned value = 0; value < encoder->profile->value_count; value++) {
		for (size_t i = 0; i < count; i++)
			write_value(out, kept_sample(encoder, i)->values[value]);
	}
}

int html_data_write(const struct profile *profile, const struct graph_options *options,
		    struct writer *out, struct error *err)
{
	AUTO(encoder_deinit)
	struct encoder encoder = {
		.profile = profile,
		.options = options,
		.out = out,
		.palette = palette_make(profile, options),
		.kept = html_samples_make(profile),
		.order = frame_order_make(profile),
		.label_sets = TABLE_OF_KEYS(uint32_t),
	};

	if (palette_file_load(&encoder.palette_file, options->palette_file, err) < 0)
		return -1;
	number_what_is_used(&encoder);
	writer_char(out, '{');
	write_settings(&encoder);
	write_colors(&encoder);
	write_units(&encoder);
	write_bars(&encoder);
	write_label_sets(&encoder);
	write_functions(&encoder);
	writer_printf(out, "\"nodeCount\":%u,\"sampleCount\":%zu}\n", encoder.node_count,
		      encoder.kept.samples.len);
	write_nodes(&encoder);
	write_samples(&encoder);
	return palette_file_save(&encoder.palette_file, err);
}
