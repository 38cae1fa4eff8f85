#include "profile/filter.h"

#include "profile/frame_names.h"

enum verdict {
	UNDECIDED,
	KEEP,
	DROP,
};

void filter_deinit(struct filter *filter)
{
	array_for_each(pattern, &filter->patterns) {
		regfree(&(*pattern)->regex);
		free(*pattern);
	}
	array_deinit(&filter->patterns);
}

int filter_add(struct filter *filter, const char *pattern, bool excludes, struct error *err)
{
	AUTO_FREE struct filter_pattern *added = xmalloc(sizeof(*added));
	int code = regcomp(&added->regex, pattern, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (code) {
		regerror(code, &added->regex, reason, sizeof(reason));
		return error_set(err, "'%s' is not a regular expression: %s", pattern, reason);
	}
	added->excludes = excludes;
	array_push(&filter->patterns, TAKE_PTR(added));
	return 0;
}

static enum verdict judge(const struct filter *filter, const char *line)
{
	bool has_inclusions = false, included = false;

	array_for_each(item, &filter->patterns) {
		const struct filter_pattern *pattern = *item;

		has_inclusions |= !pattern->excludes;
		if ((included && !pattern->excludes) || regexec(&pattern->regex, line, 0, NULL, 0))
			continue;
		if (pattern->excludes)
			return DROP;
		included = true;
	}
	return included || !has_inclusions ? KEEP : DROP;
}

static void apply_patterns(const struct filter *filter, struct profile *profile, unsigned style)
{
	AUTO(table_deinit) struct table samples = profile_take_samples(profile);
	AUTO_FREE uint8_t *verdicts = xcalloc(profile->stacks.len, 1);
	AUTO(frame_names_deinit) struct frame_names names = { 0 };
	AUTO(writer_deinit) struct writer line = { 0 };
	AUTO_ARRAY frame_list frames = { 0 };

	frame_names_init(&names, profile, style);
	for (size_t i = 0; i < samples.len; i++) {
		const struct sample *sample = table_at(&samples, i);
		uint8_t *verdict = &verdicts[sample->key.stack];

		if (*verdict == UNDECIDED) {
			profile_line_frames(profile, sample->key.stack, &frames);
			line.len = 0;
			array_for_each(frame, &frames) {
				if (line.len)
					writer_char(&line, ';');
				frame_names_write(&line, &names, names.of_frame[*frame]);
			}
			*verdict = judge(filter, writer_text(&line));
		}
		if (*verdict == KEEP)
			profile_add(profile, sample->key, sample->values);
	}
}

void filter_apply(const struct filter *filter, struct profile *profile, unsigned style)
{
	if (filter->patterns.len)
		apply_patterns(filter, profile, style);
}
