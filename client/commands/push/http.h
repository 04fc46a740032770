/* Posts requests to one store, through libcurl. That library brings in TLS and takes milliseconds to load, so it is
 * loaded here and not linked. Certificates are always verified, and no redirect is followed, since it would take the
 * headers elsewhere. One thread at a time may use a struct http, but for http_cancel(). */
#pragma once

#include "client/commands/push/headers.h"
#include "client/export/export.h"

struct http;

struct http_settings {
	const char *url;     /* the base, to which each request's target is added. It may have a user and a password */
	const char *ca_path; /* the only authorities to trust, or NULL for the system's */
	const header_vec *headers;
	uint64_t timeout_ns; /* of one request */
};

struct http_reply {
	long status;            /* 0 if the store did not answer, and then `failure` says why */
	int error;              /* that reason as libcurl's code */
	bool is_overdue;        /* all of the request was sent, and the wait for the answer was given up */
	bool is_web_page;       /* by its Content-Type */
	uint64_t retry_after_s; /* from Retry-After, whether that is seconds or a date; or 0 */
	byte_vec body;          /* its start, with the credentials masked. The caller frees it */
	struct failure failure;
};

/* Connects to nothing yet, and keeps no pointer into the settings. Returns -EINVAL for a bad URL, or -ELIBACC. */
int http_new(const struct http_settings *settings, struct http **ret, struct failure *failure);
void http_free(struct http *http);
DEFINE_CLEANUP(struct http *, http_free)

/* The base URL without its user and password, fit for a log. */
const char *http_url(const struct http *http);

void http_post(struct http *http, const struct export_request *request, struct http_reply *ret);

/* Ends the post that is under way within about a second, unless it waits for a name server, and all later ones. */
void http_cancel(struct http *http);
