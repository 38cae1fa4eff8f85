/* POST requests, through libcurl, which is loaded on first use. Belongs to one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct http_options {
	const char *url;
	const char *ca_file; /* NULL for the system's certificates */
	uint64_t timeout_ns;
	/* Asked about once a second during a request. */
	bool (*should_abort)(void *context);
	void *context;
};

struct http_request {
	const char *const *headers; /* NULL-terminated */
	const char *user;	    /* for basic authentication, or NULL */
	const char *password;
	const char *body;
	size_t size;
};

struct http_response {
	long status;
	uint64_t retry_after_ns;
	char body[256]; /* its start */
};

struct http_client;

struct http_client *http_client_create(const struct http_options *options, struct error *err);
void http_client_destroy(struct http_client *client);

/* Fails only where no answer came. Redirects are not followed. */
int http_post(struct http_client *client, const struct http_request *request,
	      struct http_response *response, struct error *err);
