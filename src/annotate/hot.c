#include "annotate/hot.h"

#include <string.h>

#include "profile/frame_line.h"

struct hot_entry {
	struct {
		uint32_t name, module, build_id, file; /* strings */
		uint32_t line;
	} key;
	struct hot_function function;
};

struct hot_table {
	struct table entries;
	uint32_t *of_frame; /* indexes into `entries` */
};

static void count_frame(void *context, size_t sample, uint32_t frame, double amount, bool is_self)
{
	struct hot_table *table = context;
	struct hot_entry *entry = table_at(&table->entries, table->of_frame[frame]);

	cost_add(&entry->function.cost, sample, amount, is_self);
}

static int compare_costs(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;

	return COMPARE(b->cost.self, a->cost.self) ?: COMPARE(b->cost.total, a->cost.total) ?:
	       strcmp(a->id.name, b->id.name);
}

void hot_functions_list(const struct profile *profile, hot_function_list *list)
{
	AUTO_FREE uint32_t *of_frame = xcalloc(profile->frames.len, sizeof(*of_frame));
	struct hot_table table = { TABLE_OF(struct hot_entry, key), of_frame };

	for (uint32_t id = 0; id < profile->frames.len; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const struct module *module = profile_module(profile, frame->module);
		struct hot_entry probe = { .key = { frame->name, module->path, module->build_id,
						    frame->module ? 0 : frame->file,
						    frame_function_line(profile, frame) } };
		struct hot_entry *entry = table_insert(&table.entries, &probe.key, NULL);

		entry->function.id = function_id_of(profile, id);
		of_frame[id] = table_index(&table.entries, entry);
	}
	tally_visit_frames(profile, count_frame, &table);
	for (size_t i = 0; i < table.entries.len; i++) {
		const struct hot_entry *entry = table_at(&table.entries, i);

		if (entry->key.name && entry->function.cost.total > 0)
			array_push(list, entry->function);
	}
	array_sort(list, compare_costs);
	table_deinit(&table.entries);
}
