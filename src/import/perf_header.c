/*
 * A process may call itself `a 12 [3] b:`, and a tracepoint's fields hold anything. So each word
 * boundary is tried as the end of the name, and the one after which most fields fit is taken.
 */
#include "import/perf_header.h"

enum {
	KERNEL_COMM_SIZE = 15,
	MAX_COMM_SIZE = 256,
	MAX_TID_DIGITS = 7,
	/* perf prints " %10llu" and " %16llx". */
	PERIOD_WIDTH = 11,
	ADDRESS_WIDTH = 17,
	TIME_DECIMALS = 6,
	MAX_CACHED_SIZE = 248,
};

enum score {
	SCORE_TIDY_END = 1,
	SCORE_PERIOD = 1,
	SCORE_CPU = 2,
	SCORE_TID = 3,
	SCORE_EVENT = 4,
	SCORE_ROUGH_TIME = 4,
	SCORE_TIME = 12,
	SCORE_CERTAIN = SCORE_TID + SCORE_TIME + SCORE_EVENT,
};

/* The next word, and what is left with and without it. */
struct words {
	struct span word, before, after;
};

static struct words words_of(struct span text)
{
	struct words words = { .before = text, .after = text };

	words.word = span_take_word(&words.after);
	return words;
}

static size_t padded_width(const struct words *words)
{
	return words->before.size - words->after.size;
}

/* A task that has exited has the ID -1. */
static bool is_id(struct span word)
{
	size_t most = span_cut_prefix(&word, "-") ? 1 : MAX_TID_DIGITS;

	return word.size <= most && span_is_all(word, is_digit);
}

static bool read_ids(struct span word, struct perf_header *header)
{
	size_t slash = span_count(word, is_digit) ?: strlen("-1");
	bool both = slash < word.size && word.data[slash] == '/';
	struct span tid = both ? span_from(word, slash + 1) : word;

	if (!is_id(tid) || (both && !is_id(span_head(word, slash))))
		return false;
	header->pid = span_head(word, both ? slash : 0);
	header->tid = tid;
	return true;
}

static bool read_cpu(struct span word, struct perf_header *header)
{
	if (!span_cut_prefix(&word, "[") || !span_cut_suffix(&word, "]") || word.size < 3 ||
	    !span_is_all(span_from(word, word.data[0] == '-'), is_digit))
		return false;
	header->cpu = word;
	return true;
}

/* How many decimals `1731.975163:` has; 0 for any other word. */
static size_t time_decimals(struct span word)
{
	size_t seconds = span_count(word, is_digit);
	struct span fraction = span_from(word, seconds);

	if (!seconds || !span_cut_prefix(&fraction, ".") || !span_cut_suffix(&fraction, ":"))
		return 0;
	return span_is_all(fraction, is_digit) ? fraction.size : 0;
}

static bool is_in_aside(char c)
{
	return is_digit(c) || (c && strchr("-:.KUHGgMESp", c));
}

/* -F +misc and +tod put up to three words before the time: `U 2024-01-31 12:00:00.123456`. */
static size_t find_time(struct words *words)
{
	struct words at = *words;

	for (int asides = 0; asides <= 3; asides++, at = words_of(at.after)) {
		size_t decimals = time_decimals(at.word);

		if (decimals)
			*words = at;
		if (decimals || !span_is_all(at.word, is_in_aside) ||
		    span_is_all(at.word, is_digit))
			return decimals;
	}
	return 0;
}

static bool is_event(struct span word)
{
	return word.size > 1 && word.data[word.size - 1] == ':' && !time_decimals(word);
}

static bool is_address(const struct words *words)
{
	return padded_width(words) >= ADDRESS_WIDTH && span_is_all(words->word, is_hex);
}

/* With no time between them, only its width tells a period from a thread ID. */
static bool looks_like_period(const struct words *words)
{
	return padded_width(words) >= PERIOD_WIDTH || words->word.size > MAX_TID_DIGITS;
}

static bool starts_with_tid(const struct words *words, struct perf_header *header)
{
	struct words next;

	if (looks_like_period(words) && span_is_all(words->word, is_digit)) {
		next = words_of(words->after);
		if (!span_starts(next.word, "[") && !find_time(&next))
			return false;
	}
	return read_ids(words->word, header);
}

static unsigned read_fields(struct span text, struct perf_header *header)
{
	struct words words = words_of(text);
	unsigned score = 0;
	size_t decimals;

	if (starts_with_tid(&words, header)) {
		score += SCORE_TID;
		words = words_of(words.after);
	}
	if (read_cpu(words.word, header)) {
		score += SCORE_CPU;
		words = words_of(words.after);
	}
	decimals = find_time(&words);
	if (decimals) {
		score += decimals >= TIME_DECIMALS ? SCORE_TIME : SCORE_ROUGH_TIME;
		header->time = span_head(words.word, words.word.size - 1);
		words = words_of(words.after);
	}
	if (span_is_all(words.word, is_digit) && (decimals || looks_like_period(&words)) &&
	    (!is_address(&words) || is_event(words_of(words.after).word))) {
		score += SCORE_PERIOD;
		header->period = words.word;
		words = words_of(words.after);
	}
	if (is_event(words.word)) {
		score += SCORE_EVENT;
		header->event = span_head(words.word, words.word.size - 1);
		words = words_of(words.after);
	}
	header->rest = words.before;
	if (!words.word.size || is_address(&words))
		return score + SCORE_TIDY_END;
	/* Only an event, or one of perf's own records, is followed by free text. */
	return header->event.size || decimals || span_starts(words.word, "PERF_RECORD_") ? score
											 : 0;
}

static struct span find_frame(const struct perf_header *header)
{
	struct span frame = { 0 };
	struct words words;

	if (!header->rest.size)
		return frame;
	words = words_of(header->rest);
	/* Text that lost its padding still starts with the address, and ends with the module. */
	if (span_is_all(words.word, is_hex) && span_ends(header->rest, ")"))
		frame = header->rest;
	/* A tracepoint's fields and -F +addr come first, so the last address is the one. */
	for (; words.word.size; words = words_of(words.after)) {
		if (is_address(&words))
			frame = words.before;
	}
	return frame;
}

struct perf_header perf_header_parse(struct span line)
{
	struct span start = span_trim(line), rest = line;
	struct perf_header best = { .comm = start };
	unsigned best_score = 0;

	for (size_t size = 0; size <= MAX_COMM_SIZE; size = rest.data - start.data) {
		struct perf_header header = { .comm = span_head(start, size) };
		unsigned score;

		if (size > KERNEL_COMM_SIZE && best_score >= SCORE_TID + SCORE_EVENT)
			break;
		score = read_fields(rest, &header);
		if (score > best_score) {
			best = header;
			best_score = score;
		}
		if (score >= SCORE_CERTAIN || !span_take_word(&rest).size)
			break;
	}
	best.frame = find_frame(&best);
	return best;
}

/* Sets every digit to '0', eight bytes at a time. */
static uint64_t without_digits(uint64_t bytes)
{
	const uint64_t each = 0x0101010101010101;
	uint64_t low = bytes & each * 0x7f;
	uint64_t digits = (low + each * (0x80 - '0')) & ~(low + each * (0x80 - '9' - 1)) & ~bytes &
			  each * 0x80;

	return bytes & ~((digits >> 7) * 0x0f);
}

/* This relies on the parser never asking which digit it has before it. */
void perf_header_parse_cached(struct line_cache *cache, struct span line,
			      struct perf_header *header)
{
	uint64_t words[MAX_CACHED_SIZE / sizeof(uint64_t) + 1];
	const struct span shape = { (const char *)words, line.size };
	struct place {
		uint8_t at, size;
	} found[ARRAY_SIZE(header->fields)];
	const struct place *places;

	if (line.size > MAX_CACHED_SIZE) {
		*header = perf_header_parse(line);
		return;
	}
	words[line.size / sizeof(*words)] = 0;
	memcpy(words, line.data, line.size);
	for (size_t i = 0; i <= line.size / sizeof(*words); i++)
		words[i] = without_digits(words[i]);
	places = line_cache_find(cache, shape, line_cache_hash(shape));
	if (!places) {
		*header = perf_header_parse(line);
		for (size_t i = 0; i < ARRAY_SIZE(found); i++) {
			struct span field = header->fields[i];

			found[i] = (struct place){ field.size ? field.data - line.data : 0,
						   field.size };
		}
		places = line_cache_add(cache, shape, found, sizeof(found));
	}
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		header->fields[i] = (struct span){ line.data + places[i].at, places[i].size };
}
