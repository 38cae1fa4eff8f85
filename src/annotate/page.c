#include "annotate/page.h"

#include <inttypes.h>

#include "annotate/annotation.h"
#include "annotate/hot.h"
#include "base/text.h"

/* A function is hot if its total is at least this share of the profile. */
#define HOT_SHARE 0.005

enum {
	MAX_FUNCTIONS = 100
};

static void write_listing(struct writer *out, const struct function_id *function,
			  const struct annotation *listing)
{
	static const char *const kinds[] = { [ROW_NOTE] = "note",
					     [ROW_HEADING] = "heading",
					     [ROW_LINE] = "code",
					     [ROW_GAP] = "gap" };

	writer_string(out, "{\"name\":");
	text_write_json(out, function->name);
	writer_string(out, ",\"place\":");
	text_write_json(out, text_basename(*function->module ? function->module : function->file));
	writer_printf(out, ",\"line\":%u,\"rows\":[", function->line);
	array_for_each(row, &listing->rows) {
		writer_printf(out, "%s[\"%s\",%" PRIu64 ",%.0f,%.0f,",
			      row == listing->rows.items ? "" : ",", kinds[row->kind], row->place,
			      100 * row->self, 100 * row->total);
		text_write_json(out, row->text);
		writer_char(out, ']');
	}
	writer_string(out, "]}");
}

char *annotate_page_sources(const struct profile *profile, const struct annotate_options *options,
			    const struct log *log)
{
	double least = HOT_SHARE * profile_total(profile, profile->shown);
	AUTO(writer_deinit) struct writer out = { 0 };
	AUTO_ARRAY hot_function_list hot = { 0 };
	AUTO_FREE char *first_note = NULL;
	bool has_source = false;
	size_t count = 0;

	hot_functions_list(profile, &hot);
	array_for_each(function, &hot) {
		AUTO(annotation_deinit) struct annotation listing = { 0 };
		struct tally tally;

		if (function->cost.total < least || count == MAX_FUNCTIONS)
			continue;
		tally_init(&tally, profile, function->id);
		annotation_add_source(&listing, &tally, options);
		tally_deinit(&tally);
		has_source |= listing.has_source;
		if (!first_note && listing.rows.items->kind == ROW_NOTE)
			first_note = xasprintf("for %s, %s", function->id.name,
					       listing.rows.items->text);
		if (listing.rows.len == 1)
			continue;
		writer_string(&out, count++ ? "," : "");
		write_listing(&out, &function->id, &listing);
	}
	if (!has_source && first_note)
		log_warning(log, "--source found no source to show: %s", first_note);
	return xasprintf("[%s]", writer_text(&out));
}
