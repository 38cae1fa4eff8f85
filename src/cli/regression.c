#include "cli/regression.h"

#include <stdio.h>

#include "export/style/amount.h"
#include "profile/diff.h"
#include "profile/merge.h"

/* Shares are sums of fractions: growth of exactly the limit must not fail by rounding. */
#define ROUNDING 1e-9

static struct short_text amount_text(const struct profile *profile, unsigned value, double amount)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	struct graph_options plain;
	struct amount_unit unit;
	struct short_text result;

	graph_options_init(&plain);
	unit = amount_unit_of(profile, value, &plain);
	amount_write(&out, &unit, amount);
	snprintf(result.text, sizeof(result.text), "%s", writer_text(&out));
	return result;
}

struct true_totals regression_measure(const struct profile *before, const struct profile *after)
{
	const struct profile *sides[] = { before, after };
	/*
	 * Sample counts depend on the frequency, so use what they stand for, if both files have it.
	 */
	bool weighed = before->value_count > 1 && after->value_count > 1 &&
		       profile_find_value(after, "samples") == (int)after->shown &&
		       after->shown == 0 && profile_same_value(before, 1, after, 1);
	struct true_totals totals;

	for (unsigned side = 0; side < 2; side++) {
		unsigned value = weighed ? 1 : sides[side]->shown;

		totals.amounts[side] = profile_total(sides[side], value);
		totals.texts[side] = amount_text(sides[side], value, totals.amounts[side]);
	}
	return totals;
}

bool regression_of_total(const struct profile *diff, const struct true_totals *totals,
			 double percent, struct error *err)
{
	const double samples[] = { diff_sample_count(diff, 0), diff_sample_count(diff, 1) };
	double growth = 100 * (totals->amounts[1] / totals->amounts[0] - 1);

	if (!(growth > percent + ROUNDING) || !diff_amount_grew(totals->amounts, samples))
		return false;
	error_set(err, "regression: the total grew by %.1f%%, from %s to %s; the limit is %g%%",
		  growth, totals->texts[0].text, totals->texts[1].text, percent);
	return true;
}

/* What each side of a differential profile adds up to. */
struct wholes {
	double amounts[2];
	double samples[2];
};

/* A share that broke the limit. */
struct suspect {
	const char *function; /* NULL for none */
	const char *measure;  /* "self" or "total" */
	struct share_change share;
	double amounts[2];
	bool amount_grew;
};

static void weigh_suspect(struct suspect *suspect, const struct wholes *wholes)
{
	const double shares[] = { suspect->share.before / 100, suspect->share.after / 100 };
	double samples[2];

	for (unsigned side = 0; side < 2; side++) {
		suspect->amounts[side] = shares[side] * wholes->amounts[side];
		samples[side] = shares[side] * wholes->samples[side];
	}
	suspect->amount_grew = diff_amount_grew(suspect->amounts, samples);
}

/*
 * A function whose amount grew says more than one whose share grew because others shrank, and one
 * that grew by itself says more than the callers that grew with it.
 */
static struct suspect find_suspect(const struct function_index *index, double points)
{
	const struct profile *diff = index->profile;
	const struct wholes wholes = { { profile_total(diff, 0), profile_total(diff, 1) },
				       { diff_sample_count(diff, 0), diff_sample_count(diff, 1) } };
	AUTO_ARRAY function_changes changes = { 0 };
	struct suspect first = { 0 };

	diff_list_changes(index, &changes);
	for (int by_total = 0; by_total < 2; by_total++) {
		array_for_each(change, &changes) {
			struct suspect suspect = {
				.function = index->functions.items[change->function].name,
				.measure = by_total ? "total" : "self",
				.share = by_total ? change->total : change->self,
			};

			if (!suspect.share.beyond_noise ||
			    share_growth(suspect.share) <= points + ROUNDING)
				continue;
			weigh_suspect(&suspect, &wholes);
			if (suspect.amount_grew)
				return suspect;
			if (!first.function)
				first = suspect;
		}
	}
	return first;
}

bool regression_of_share(const struct profile *diff, double points, struct error *err)
{
	AUTO(function_index_deinit) struct function_index index = { 0 };
	AUTO(writer_deinit) struct writer excuse = { 0 };
	struct suspect suspect;

	function_index_init_whole(&index, diff);
	suspect = find_suspect(&index, points);
	if (!suspect.function)
		return false;
	if (!suspect.amount_grew)
		writer_printf(&excuse, "; its amount did not grow%s (%s, then %s)",
			      suspect.amounts[1] > suspect.amounts[0] * (1 + ROUNDING)
				      ? " beyond noise"
				      : "",
			      amount_text(diff, 1, suspect.amounts[0]).text,
			      amount_text(diff, 1, suspect.amounts[1]).text);
	error_set(
		err,
		"regression: the %s share of %.200s grew by %.2f points, from %.2f%% to %.2f%%; the limit is %g%s",
		suspect.measure, suspect.function, share_growth(suspect.share),
		suspect.share.before, suspect.share.after, points, writer_text(&excuse));
	return true;
}
