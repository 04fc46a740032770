#include "client/commands/push/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <resolv.h>
#include <stdatomic.h>
#include <strings.h>

#define LIBRARY "libcurl.so.4"
#define MAX_REPLY_PART_BYTES (64 * KIB) /* of a reply's headers, and of its body; a store's has a few lines */

#define LIBCURL_FUNCTIONS(F) \
	F(easy_cleanup) \
	F(easy_getinfo) \
	F(easy_init) \
	F(easy_perform) \
	F(easy_setopt) \
	F(easy_strerror) \
	F(free) \
	F(slist_append) \
	F(slist_free_all) \
	F(url) \
	F(url_cleanup) \
	F(url_get) \
	F(url_set)

struct libcurl {
#define DECLARE(name) __typeof__(curl_##name) *name;
	LIBCURL_FUNCTIONS(DECLARE)
};

struct http {
	struct libcurl curl;
	CURL *handle; /* keeps the connection open between requests */
	char *url;
	header_vec headers;
	header_vec secrets; /* the URL's password, which is sent only in base64 */
	atomic_bool is_cancelled;

	/* Of the request that is under way. */
	size_t header_bytes;
	char error[CURL_ERROR_SIZE];
};

static int load(struct libcurl *curl)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	if (!library)
		return -ELIBACC;
	size_t missing = 0;
#define FIND(name) \
	curl->name = dlsym(library, "curl_" #name); \
	missing += !curl->name;
	LIBCURL_FUNCTIONS(FIND)
	return missing > 0 ? -ELIBACC : 0;
}

/* Returns NULL if the URL has no such part. The caller frees it. */
static char *url_part(const struct libcurl *curl, CURLU *url, CURLUPart part, unsigned flags)
{
	char *text = NULL;
	if (curl->url_get(url, part, &text, flags) != CURLUE_OK)
		return NULL;
	char *copy = xstrdup(text);
	curl->free(text);
	return copy;
}

/* Turns the URL's user and password into a header, so that the URL can be logged, and a reply masked. */
static int move_credentials(struct http *http, CURLU *url, struct failure *failure)
{
	_cleanup_free_ char *user = url_part(&http->curl, url, CURLUPART_USER, CURLU_URLDECODE);
	_cleanup_free_ char *password = url_part(&http->curl, url, CURLUPART_PASSWORD, CURLU_URLDECODE);
	http->curl.url_set(url, CURLUPART_USER, NULL, 0);
	http->curl.url_set(url, CURLUPART_PASSWORD, NULL, 0);
	if (!user && !password)
		return 0;
	_cleanup_free_ char *pair = xasprintf("%s:%s", user ? user : "", password ? password : "");
	size_t room = strlen(pair) / 3 * 4 + 8;
	_cleanup_free_ char *encoded = xcalloc(room, 1);
	b64_ntop((const uint8_t *)pair, strlen(pair), encoded, room);
	_cleanup_free_ char *value = xasprintf("Basic %s", encoded);
	vec_add(&http->secrets, (struct header){ NULL, take_ptr(pair) });
	return headers_set(&http->headers, cursor_of_text("Authorization"), cursor_of_text(value), failure);
}

/* No message quotes the URL: where it cannot be parsed, nothing tells which part is a password. */
static int parse_url(struct http *http, CURLU *url, const char *text, struct failure *failure)
{
	if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
	    strncasecmp(text, "https://", strlen("https://")) != 0)
		return fail(failure, -EINVAL, "the store's URL must begin with http:// or https://");
	if (strpbrk(text, "?#"))
		return fail(failure, -EINVAL,
			    "the store's URL has a ? or a #. Give only its base, such as http://localhost:4318, and "
			    "percent-encode a password");
	int r = http->curl.url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK ? 0 : -EINVAL;
	if (r == 0 && move_credentials(http, url, failure) < 0)
		return -EINVAL;
	http->url = r == 0 ? url_part(&http->curl, url, CURLUPART_URL, 0) : NULL;
	/* A slash in a password ends the host's part early, and leaves the rest of the password in the path. */
	if (!http->url || strchr(http->url, '@'))
		return fail(failure, -EINVAL,
			    "the store's URL is malformed. Write it like http://localhost:4318, and percent-encode a "
			    "password");
	while (ends_with(http->url, "/"))
		http->url[strlen(http->url) - 1] = '\0';
	return 0;
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
	struct http *http = context;
	http->header_bytes += count;
	return http->header_bytes > MAX_REPLY_PART_BYTES ? 0 : count;
}

/* Taking less than was offered ends the transfer. */
static size_t on_body(char *data, size_t size, size_t count, void *context)
{
	byte_vec *body = context;
	size_t taken = MIN(count, MAX_REPLY_PART_BYTES - body->count);
	vec_append(body, data, taken);
	return taken;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
	struct http *http = context;
	return atomic_load(&http->is_cancelled);
}

#define set_option(http, option, value) (http)->curl.easy_setopt((http)->handle, option, value)
#define get_info(http, info, ret) (http)->curl.easy_getinfo((http)->handle, info, ret)

static void configure(struct http *http, const struct http_settings *settings)
{
	set_option(http, CURLOPT_USERAGENT, "hotasm/" PACKAGE_VERSION);
	set_option(http, CURLOPT_NOSIGNAL, 1L);
	set_option(http, CURLOPT_TCP_KEEPALIVE, 1L);
	set_option(http, CURLOPT_TIMEOUT_MS, (long)(settings->timeout_ns / NS_PER_MS));
	set_option(http, CURLOPT_ERRORBUFFER, http->error);
	set_option(http, CURLOPT_HEADERFUNCTION, on_header);
	set_option(http, CURLOPT_HEADERDATA, http);
	set_option(http, CURLOPT_WRITEFUNCTION, on_body);
	set_option(http, CURLOPT_XFERINFOFUNCTION, on_progress);
	set_option(http, CURLOPT_XFERINFODATA, http);
	set_option(http, CURLOPT_NOPROGRESS, 0L);
	if (settings->ca_path) {
		set_option(http, CURLOPT_CAINFO, settings->ca_path);
		set_option(http, CURLOPT_CAPATH, (char *)NULL);
	}
}

int http_new(const struct http_settings *settings, struct http **ret, struct failure *failure)
{
	_cleanup_(http_freep) struct http *http = xcalloc(1, sizeof(*http));
	if (load(&http->curl) == 0)
		http->handle = http->curl.easy_init();
	CURLU *url = http->handle ? http->curl.url() : NULL;
	if (!url)
		return fail(failure, -ELIBACC,
			    "push needs " LIBRARY ", which cannot be loaded. Install it (libcurl4 on Debian)");
	vec_foreach(header, settings->headers)
		vec_add(&http->headers, (struct header){ xstrdup(header->name), xstrdup(header->value) });
	int r = parse_url(http, url, settings->url, failure);
	http->curl.url_cleanup(url);
	if (r < 0)
		return r;
	configure(http, settings);
	*ret = take_ptr(http);
	return 0;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	if (http->handle)
		http->curl.easy_cleanup(http->handle);
	headers_clear(&http->headers);
	headers_clear(&http->secrets);
	free(http->url);
	free(http);
}

const char *http_url(const struct http *http)
{
	return http->url;
}

static void add_header(const struct http *http, struct curl_slist **list, const char *name, const char *value)
{
	/* To libcurl "Name;" is a header with no value, and "Name:" removes one. */
	_cleanup_free_ char *line = value[0] ? xasprintf("%s: %s", name, value) : xasprintf("%s;", name);
	*list = http->curl.slist_append(*list, line);
}

static struct curl_slist *list_headers(const struct http *http, const struct export_request *request)
{
	/* libcurl would ask for leave to send a large body, and wait a second for it. */
	struct curl_slist *list = http->curl.slist_append(NULL, "Expect:");
	add_header(http, &list, "Content-Type", request->content_type);
	if (request->has_content_encoding)
		add_header(http, &list, "Content-Encoding", "gzip");
	vec_foreach(header, &http->headers)
		add_header(http, &list, header->name, header->value);
	return list;
}

static const char *remedy(CURLcode result)
{
	switch (result) {
	case CURLE_PEER_FAILED_VERIFICATION:
		return "Check the URL's host, or name the certificate's authority with --ca-file";
	case CURLE_SSL_CACERT_BADFILE:
		return "Give --ca-file a file of certificates in PEM form";
	case CURLE_OPERATION_TIMEDOUT:
		return "Check the store, or raise --timeout";
	default:
		return "Check the URL, and that the store is up";
	}
}

static void describe_silence(const struct http *http, CURLcode result, size_t body_bytes, struct http_reply *reply)
{
	curl_off_t sent = 0;
	get_info(http, CURLINFO_SIZE_UPLOAD_T, &sent);
	bool was_given_up = result == CURLE_OPERATION_TIMEDOUT || result == CURLE_ABORTED_BY_CALLBACK;
	reply->error = (int)result;
	reply->is_overdue = was_given_up && (size_t)sent >= body_bytes;
	/* libcurl quotes a proxy's URL that it cannot use, with its password. */
	bool can_quote = http->error[0] && !strchr(http->error, '@') && result != CURLE_COULDNT_RESOLVE_PROXY;
	failure_describe(&reply->failure, "%s. %s", can_quote ? http->error : http->curl.easy_strerror(result),
			 remedy(result));
}

static void describe_answer(const struct http *http, struct http_reply *reply)
{
	curl_off_t retry_after_s = 0;
	char *type = NULL;
	get_info(http, CURLINFO_RETRY_AFTER, &retry_after_s);
	get_info(http, CURLINFO_CONTENT_TYPE, &type);
	reply->retry_after_s = (uint64_t)MAX(retry_after_s, 0); /* a date may be past */
	reply->is_web_page = type && strncasecmp(type, "text/html", strlen("text/html")) == 0;
	headers_mask(&http->headers, &reply->body);
	headers_mask(&http->secrets, &reply->body);
}

void http_post(struct http *http, const struct export_request *request, struct http_reply *ret)
{
	*ret = (struct http_reply){ 0 };
	_cleanup_free_ char *url = xasprintf("%s%s", http->url, request->target);
	struct curl_slist *headers = list_headers(http, request);
	http->header_bytes = 0;
	set_option(http, CURLOPT_URL, url);
	set_option(http, CURLOPT_HTTPHEADER, headers);
	set_option(http, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.count);
	set_option(http, CURLOPT_POSTFIELDS, request->body.items);
	set_option(http, CURLOPT_WRITEDATA, &ret->body);
	CURLcode result = http->curl.easy_perform(http->handle);
	set_option(http, CURLOPT_HTTPHEADER, (struct curl_slist *)NULL);
	http->curl.slist_free_all(headers);

	/* A final status counts even if the rest of the reply is too long or never comes. */
	get_info(http, CURLINFO_RESPONSE_CODE, &ret->status);
	if (ret->status < 200) {
		ret->status = 0;
		describe_silence(http, result, request->body.count, ret);
	} else {
		describe_answer(http, ret);
	}
}

void http_cancel(struct http *http)
{
	atomic_store(&http->is_cancelled, true);
}
