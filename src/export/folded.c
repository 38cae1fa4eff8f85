/*
 * Lines are sorted without being built. A line is a row of words, "name;" for a caller and "name"
 * for the leaf; the words are sorted once, and lines compare as rows of their ranks.
 */
#include "export/folded.h"

#include "export/number.h"
#include "profile/frame_names.h"

struct word {
	const char *text;
	uint32_t size;
	uint32_t id; /* the name's text ID times two, plus one for a caller */
};

struct line {
	uint32_t stack;
	uint32_t depth;
	const uint32_t *ranks;
	double values[2];
};

struct folder {
	const struct profile *profile;
	struct frame_names names;
	ARRAY(struct word) words; /* by rank */
	uint32_t *rank_of;	  /* by word ID */
	ARRAY(struct line) lines;
	ARRAY(uint32_t) ranks; /* every line's, end to end */
};

static void folder_deinit(struct folder *folder)
{
	frame_names_deinit(&folder->names);
	array_deinit(&folder->words);
	free(folder->rank_of);
	array_deinit(&folder->lines);
	array_deinit(&folder->ranks);
}

static bool is_caller(const struct word *word)
{
	return word->id & 1;
}

static int byte_at(const struct word *word, size_t at)
{
	if (at < word->size)
		return (unsigned char)word->text[at];
	return is_caller(word) ? ';' : 0;
}

static int compare_words(const void *left, const void *right)
{
	const struct word *a = left, *b = right;
	size_t common = MIN(a->size, b->size);
	int order = memcmp(a->text, b->text, common);

	return order ? order : byte_at(a, common) - byte_at(b, common);
}

static void rank_words(struct folder *folder)
{
	const struct intern *texts = &folder->names.texts;

	for (uint32_t id = 0; id < intern_count(texts) * 2; id++)
		array_push(&folder->words, (struct word){ intern_get(texts, id / 2),
							  intern_size(texts, id / 2), id });
	array_sort(&folder->words, compare_words);
	folder->rank_of = xcalloc(folder->words.len, sizeof(uint32_t));
	for (uint32_t rank = 0; rank < folder->words.len; rank++)
		folder->rank_of[folder->words.items[rank].id] = rank;
}

static void collect_lines(struct folder *folder)
{
	const struct profile *profile = folder->profile;
	AUTO_FREE uint32_t *line_of = xcalloc(profile->stacks.len, sizeof(*line_of));

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t stack = sample->key.stack;
		struct line *line;

		if (!line_of[stack] || profile->ordered) {
			array_push(&folder->lines, (struct line){ .stack = stack });
			line_of[stack] = folder->lines.len;
		}
		line = &folder->lines.items[line_of[stack] - 1];
		line->values[0] += sample->values[profile->differential ? 0 : profile->shown];
		line->values[1] += profile->differential ? sample->values[1] : 0;
	}
}

static void spell_lines(struct folder *folder)
{
	AUTO_ARRAY frame_list frames = { 0 };
	size_t at = 0;

	array_for_each(line, &folder->lines) {
		profile_line_frames(folder->profile, line->stack, &frames);
		line->depth = frames.len;
		for (size_t i = 0; i < frames.len; i++) {
			uint32_t text = folder->names.of_frame[frames.items[i]];

			array_push(&folder->ranks,
				   folder->rank_of[text * 2 + (i + 1 < frames.len)]);
		}
	}
	array_for_each(line, &folder->lines) {
		line->ranks = folder->ranks.items + at;
		at += line->depth;
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	/* Only a line's last word is a leaf, so neither is a prefix of the other. */
	for (uint32_t i = 0; i < a->depth; i++) {
		if (a->ranks[i] != b->ranks[i])
			return COMPARE(a->ranks[i], b->ranks[i]);
	}
	return 0;
}

static void write_line(const struct folder *folder, const struct line *line, struct writer *out)
{
	for (uint32_t i = 0; i < line->depth; i++) {
		const struct word *word = &folder->words.items[line->ranks[i]];

		writer_bytes(out, word->text, word->size);
		writer_char(out, is_caller(word) ? ';' : ' ');
	}
	number_write(out, line->values[0]);
	if (folder->profile->differential) {
		writer_char(out, ' ');
		number_write(out, line->values[1]);
	}
	writer_char(out, '\n');
}

unsigned folded_style(bool annotate)
{
	return FRAME_TEXT_FOLDED | (annotate ? FRAME_TEXT_SUFFIXED : 0);
}

void folded_write(const struct profile *profile, bool annotate, struct writer *out)
{
	AUTO(folder_deinit) struct folder folder = { .profile = profile };

	frame_names_init(&folder.names, profile, folded_style(annotate));
	rank_words(&folder);
	collect_lines(&folder);
	spell_lines(&folder);
	if (!profile->ordered)
		array_sort(&folder.lines, compare_lines);
	for (size_t i = 0; i < folder.lines.len; i++) {
		const struct line *line = &folder.lines.items[i];
		struct line *next = i + 1 < folder.lines.len ? &folder.lines.items[i + 1] : NULL;

		if (next && compare_lines(line, next) == 0) {
			next->values[0] += line->values[0];
			next->values[1] += line->values[1];
		} else if (line->values[0] > 0 || line->values[1] > 0) {
			write_line(&folder, line, out);
		}
	}
}
