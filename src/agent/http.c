#include "agent/http.h"

#if HAVE_CURL

/* Its checks are macros with the names of the functions, which here are members. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dynlib.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

struct http_client {
	struct http_options options;
	CURL *handle;
	char reason[CURL_ERROR_SIZE];
	DYNLIB_POINTER(curl_easy_init);
	DYNLIB_POINTER(curl_easy_cleanup);
	DYNLIB_POINTER(curl_easy_setopt);
	DYNLIB_POINTER(curl_easy_getinfo);
	DYNLIB_POINTER(curl_easy_perform);
	DYNLIB_POINTER(curl_easy_strerror);
	DYNLIB_POINTER(curl_slist_append);
	DYNLIB_POINTER(curl_slist_free_all);
};

#define SET(client, option, value) (client)->curl_easy_setopt((client)->handle, option, value)

static int load_library(struct http_client *client, struct error *err)
{
	const struct dynlib_symbol symbols[] = {
		DYNLIB_SYMBOL(client, curl_easy_init),
		DYNLIB_SYMBOL(client, curl_easy_cleanup),
		DYNLIB_SYMBOL(client, curl_easy_setopt),
		DYNLIB_SYMBOL(client, curl_easy_getinfo),
		DYNLIB_SYMBOL(client, curl_easy_perform),
		DYNLIB_SYMBOL(client, curl_easy_strerror),
		DYNLIB_SYMBOL(client, curl_slist_append),
		DYNLIB_SYMBOL(client, curl_slist_free_all),
	};

	if (dynlib_load("libcurl.so.4", symbols, ARRAY_SIZE(symbols), err) == 0 ||
	    dynlib_load("libcurl-gnutls.so.4", symbols, ARRAY_SIZE(symbols), NULL) == 0)
		return 0;
	return error_prefix(err, "--push needs libcurl");
}

static size_t take_body(char *data, UNUSED size_t one, size_t size, void *context)
{
	struct http_response *response = context;
	size_t length = strlen(response->body);

	memcpy(response->body + length, data, MIN(size, sizeof(response->body) - 1 - length));
	return size;
}

static int on_progress(void *context, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
		       UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	const struct http_options *options = context;

	return options->should_abort(options->context);
}

static bool configure(struct http_client *client)
{
	const struct http_options *options = &client->options;
	long timeout_ms = (long)CLAMP(options->timeout_ns / NS_PER_MS, 1, INT32_MAX);

	return !SET(client, CURLOPT_URL, options->url) &&
	       !SET(client, CURLOPT_SSL_VERIFYPEER, 1L) &&
	       !SET(client, CURLOPT_SSL_VERIFYHOST, 2L) &&
	       (!options->ca_file || !SET(client, CURLOPT_CAINFO, options->ca_file)) &&
	       !SET(client, CURLOPT_USERAGENT, "bpfflame/" BPFFLAME_VERSION) &&
	       !SET(client, CURLOPT_NOSIGNAL, 1L) && !SET(client, CURLOPT_TIMEOUT_MS, timeout_ms) &&
	       !SET(client, CURLOPT_ERRORBUFFER, client->reason) &&
	       !SET(client, CURLOPT_WRITEFUNCTION, take_body) &&
	       !SET(client, CURLOPT_XFERINFOFUNCTION, on_progress) &&
	       !SET(client, CURLOPT_XFERINFODATA, options) && !SET(client, CURLOPT_NOPROGRESS, 0L);
}

struct http_client *http_client_create(const struct http_options *options, struct error *err)
{
	AUTO_FREE struct http_client *client = xcalloc(1, sizeof(*client));

	client->options = *options;
	if (load_library(client, err) < 0)
		return NULL;
	client->handle = client->curl_easy_init();
	if (client->handle && configure(client))
		return TAKE_PTR(client);
	client->curl_easy_cleanup(client->handle);
	error_set(err, "libcurl refuses the settings for %s", options->url);
	return NULL;
}

void http_client_destroy(struct http_client *client)
{
	if (client)
		client->curl_easy_cleanup(client->handle);
	free(client);
}

int http_post(struct http_client *client, const struct http_request *request,
	      struct http_response *response, struct error *err)
{
	struct curl_slist *headers = NULL;
	curl_off_t retry_after = 0;
	CURLcode result;

	for (const char *const *header = request->headers; *header; header++)
		if (!(headers = client->curl_slist_append(headers, *header)))
			alloc_fail();
	*response = (struct http_response){ 0 };
	SET(client, CURLOPT_HTTPHEADER, headers);
	SET(client, CURLOPT_USERNAME, request->user);
	SET(client, CURLOPT_PASSWORD, request->password);
	SET(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
	SET(client, CURLOPT_POSTFIELDS, request->body);
	SET(client, CURLOPT_WRITEDATA, response);
	result = client->curl_easy_perform(client->handle);
	SET(client, CURLOPT_HTTPHEADER, NULL);
	client->curl_slist_free_all(headers);
	if (result != CURLE_OK)
		return error_set(err, "%s",
				 *client->reason ? client->reason
						 : client->curl_easy_strerror(result));
	client->curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &response->status);
	client->curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after_ns = CLAMP(retry_after, 0, INT32_MAX) * NS_PER_S;
	return 0;
}

#else

struct http_client *http_client_create(UNUSED const struct http_options *options, struct error *err)
{
	error_set(err, "--push needs libcurl, which this build of bpfflame leaves out");
	return NULL;
}

void http_client_destroy(UNUSED struct http_client *client)
{
}

int http_post(UNUSED struct http_client *client, UNUSED const struct http_request *request,
	      UNUSED struct http_response *response, struct error *err)
{
	return error_set(err, "this build of bpfflame leaves out libcurl");
}

#endif
