#include "export/formats.h"

#include <strings.h>

#include "export/caption.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/pprof.h"
#include "export/speedscope.h"
#include "export/svg.h"

static int write_svg(const struct profile *profile, const struct export_options *options,
		     struct writer *out, struct error *err)
{
	return svg_write(profile, options->graph, out, err);
}

static int write_html(const struct profile *profile, const struct export_options *options,
		      struct writer *out, struct error *err)
{
	return html_write(profile, options->graph, out, err);
}

static int write_folded(const struct profile *profile, const struct export_options *options,
			struct writer *out, UNUSED struct error *err)
{
	folded_write(profile, options->annotate, out);
	return 0;
}

static int write_pprof(const struct profile *profile, UNUSED const struct export_options *options,
		       struct writer *out, UNUSED struct error *err)
{
	pprof_write(profile, out);
	return 0;
}

static int write_speedscope(const struct profile *profile, const struct export_options *options,
			    struct writer *out, UNUSED struct error *err)
{
	speedscope_write(profile, caption_title(profile, options->graph), out);
	return 0;
}

static int write_text(const struct profile *profile, const struct export_options *options,
		      struct writer *out, struct error *err)
{
	return text_write(profile, options->text, options->graph, options->columns, out, err);
}

static const struct export_format formats[] = {
	{ "svg", { ".svg" }, .is_graph = true, .write = write_svg },
	{ "html",
	  { ".html", ".htm" },
	  .is_graph = true,
	  .shows_labels = true,
	  .shows_timeline = true,
	  .write = write_html },
	{ "folded", { ".folded" }, .suits_terminal = true, .write = write_folded },
	{ "pprof", { ".pb.gz", ".pprof" }, .shows_labels = true, .write = write_pprof },
	{ "speedscope", { ".speedscope.json" }, .suits_terminal = true, .write = write_speedscope },
	{ "text", { ".txt" }, .suits_terminal = true, .write = write_text },
};

const struct export_format *export_format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	}
	return NULL;
}

static bool has_extension(const char *path, const char *extension)
{
	return extension && strlen(path) >= strlen(extension) &&
	       strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct export_format *export_format_of_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (has_extension(path, formats[i].extensions[0]) ||
		    has_extension(path, formats[i].extensions[1]))
			return &formats[i];
	}
	return NULL;
}
