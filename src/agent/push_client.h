/* One request to Pyroscope's push API: its address, its credentials and what its answer means. */
#pragma once

#include "agent/http.h"

#define PUSH_TOKEN_VARIABLE "BPFFLAME_PUSH_TOKEN"
#define PUSH_PASSWORD_VARIABLE "BPFFLAME_PUSH_PASSWORD"

/* The strings are borrowed, and NULL where they were not given. */
struct push_options {
	const char *url;
	const char *tenant;
	const char *token_file;
	const char *user;
	const char *password_file;
	const char *ca_file;
	uint64_t timeout_ns;
	uint64_t max_age_ns;
};

/* Refuses options that are malformed or contradict each other. */
int push_options_check(const struct push_options *options, struct error *err);

enum push_outcome {
	PUSH_ACCEPTED,
	PUSH_TRY_AGAIN,
	PUSH_REFUSED,
};

/* Fills `err` unless the answer accepts the profile. */
enum push_outcome push_outcome_of(const struct http_response *response, struct error *err);

struct push_client;

/* Checks that the files which the options name can be read. `options` must outlive the client. */
struct push_client *push_client_create(const struct push_options *options,
				       bool (*should_abort)(void *context), void *context,
				       struct error *err);
void push_client_destroy(struct push_client *client);

/* Fills `err` unless it was accepted, and `retry_after_ns` where the server asks for a pause. */
enum push_outcome push_client_send(struct push_client *client, const char *body, size_t size,
				   uint64_t *retry_after_ns, struct error *err);
