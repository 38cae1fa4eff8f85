#include "agent/push_client.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define PUSH_PATH "/push.v1.PusherService/Push"

enum {
	MAX_SECRET_BYTES = 16384
};

struct push_client {
	const struct push_options *options;
	char *url;
	struct http_client *http;
};

static bool is_one_line(const char *text)
{
	return *text && text_is_clean(text, strlen(text));
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static int check_url(const char *url, struct error *err)
{
	const char *host = text_starts_with(url, "http://")    ? url + strlen("http://")
			   : text_starts_with(url, "https://") ? url + strlen("https://")
							       : NULL;

	/* The URL is not repeated here, in case it holds a password. */
	if (!host || !strcspn(host, "/:") || !is_one_line(url) || strpbrk(url, " ?#"))
		return error_set(err, "--push: give the server's base URL, such as "
				      "https://pyroscope.example:4040");
	if (memchr(host, '@', strcspn(host, "/")))
		return error_set(err, "--push: every user could read a password in the URL; use "
				      "--push-user with --push-password-file");
	return 0;
}

int push_options_check(const struct push_options *options, struct error *err)
{
	if (!options->url)
		return options->tenant || options->token_file || options->user ||
				       options->password_file || options->ca_file ||
				       options->timeout_ns || options->max_age_ns
			       ? error_set(err, "the --push-* options need --push URL")
			       : 0;
	if (options->tenant && !is_one_line(options->tenant))
		return error_set(err, "--push-tenant must be one line of text");
	if (options->user && options->token_file)
		return error_set(err, "give --push-user or --push-token-file, not both");
	if (options->user && !options->password_file && !is_set(PUSH_PASSWORD_VARIABLE))
		return error_set(
			err, "--push-user needs --push-password-file or " PUSH_PASSWORD_VARIABLE);
	if (!options->user && (options->password_file || is_set(PUSH_PASSWORD_VARIABLE)))
		return error_set(err, "a password for --push needs --push-user");
	return check_url(options->url, err);
}

/* Read for every request, so that it can be rotated. `secret` is left NULL if there is none. */
static int read_secret(const struct push_options *options, char **secret, struct error *err)
{
	const char *variable = options->user ? PUSH_PASSWORD_VARIABLE : PUSH_TOKEN_VARIABLE;
	const char *path = options->user ? options->password_file : options->token_file;
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	const char *value = getenv(variable);
	size_t length;

	if (!path && (!value || !*value))
		return 0;
	if (!path)
		*secret = xstrdup(value);
	else if (fd < 0 || !(*secret = file_read_fd(fd, MAX_SECRET_BYTES, NULL)))
		return error_errno(err, errno, "cannot read %s", path);
	for (length = strlen(*secret); length && strchr("\r\n", (*secret)[length - 1]);)
		(*secret)[--length] = '\0';
	if (!is_one_line(*secret))
		return error_set(err, "%s must hold one line of text", path ? path : variable);
	return 0;
}

static char *endpoint_of(const char *base)
{
	size_t length = strlen(base);

	if (text_ends_with(base, PUSH_PATH))
		return xstrdup(base);
	while (base[length - 1] == '/')
		length--;
	return xasprintf("%.*s" PUSH_PATH, (int)length, base);
}

struct push_client *push_client_create(const struct push_options *options,
				       bool (*should_abort)(void *context), void *context,
				       struct error *err)
{
	struct http_options http = { .ca_file = options->ca_file,
				     .timeout_ns = options->timeout_ns,
				     .should_abort = should_abort,
				     .context = context };
	AUTO_FREE char *secret = NULL;
	struct push_client *client;

	if (read_secret(options, &secret, err) < 0)
		return NULL;
	if (options->ca_file && faccessat(AT_FDCWD, options->ca_file, R_OK, AT_EACCESS) < 0) {
		error_errno(err, errno, "cannot read %s", options->ca_file);
		return NULL;
	}
	client = xcalloc(1, sizeof(*client));
	client->options = options;
	http.url = client->url = endpoint_of(options->url);
	client->http = http_client_create(&http, err);
	if (client->http)
		return client;
	push_client_destroy(client);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	http_client_destroy(client->http);
	free(client->url);
	free(client);
}

static int post(struct push_client *client, const char *body, size_t size,
		struct http_response *response, struct error *err)
{
	const struct push_options *options = client->options;
	/* An empty Expect saves libcurl's wait for "100 Continue". */
	const char *headers[6] = { "Content-Type: application/json", "Connect-Protocol-Version: 1",
				   "Expect:" };
	struct http_request request = { headers, options->user, NULL, body, size };
	AUTO_FREE char *secret = NULL;
	AUTO_FREE char *bearer = NULL;
	AUTO_FREE char *tenant = NULL;
	size_t count = 3;

	if (read_secret(options, &secret, err) < 0)
		return -1;
	if (options->user)
		request.password = secret;
	else if (secret)
		headers[count++] = bearer = xasprintf("Authorization: Bearer %s", secret);
	if (options->tenant)
		headers[count] = tenant = xasprintf("X-Scope-OrgID: %s", options->tenant);
	return http_post(client->http, &request, response, err);
}

enum push_outcome push_outcome_of(const struct http_response *response, struct error *err)
{
	if (response->status / 100 == 2)
		return PUSH_ACCEPTED;
	error_set(err, "HTTP %ld %.*s", response->status, (int)strcspn(response->body, "\r\n"),
		  response->body);
	if (response->status / 100 == 3)
		error_hint(err, "redirects are not followed, so give the final URL");
	return response->status == 408 || response->status == 429 || response->status >= 500
		       ? PUSH_TRY_AGAIN
		       : PUSH_REFUSED;
}

enum push_outcome push_client_send(struct push_client *client, const char *body, size_t size,
				   uint64_t *retry_after_ns, struct error *err)
{
	struct http_response response = { 0 };

	if (post(client, body, size, &response, err) < 0)
		return PUSH_TRY_AGAIN;
	*retry_after_ns = response.retry_after_ns;
	return push_outcome_of(&response, err);
}
