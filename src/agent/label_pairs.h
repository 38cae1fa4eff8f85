/* --label KEY=VALUE: labels for the agent to add, or for a reader to select by. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct label_pair {
	char *key;
	const char *value; /* borrowed */
};

typedef ARRAY(struct label_pair) label_pair_list;

/* `text` must outlive the list. */
int label_pairs_add(label_pair_list *pairs, const char *text, struct error *err);
void label_pairs_deinit(label_pair_list *pairs);
/* The first value for the key, or NULL. */
const char *label_pairs_find(const label_pair_list *pairs, const char *key);

/* Refuses labels that would hide a sample's own, or that Pyroscope would not take. */
int label_pairs_check_added(const label_pair_list *pairs, struct error *err);
/* Puts the labels on every sample. */
void label_pairs_apply(const label_pair_list *pairs, struct profile *profile);
/* Every key must match, by any one of its values. An empty value matches a missing label. */
bool label_pairs_match(const label_pair_list *pairs, const struct profile *profile,
		       uint32_t labels);
