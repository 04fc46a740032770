/* Encodes one interval's profile as the HTTP requests that a store of profiles takes. It sends nothing itself.
 * docs/formats.md says what the requests hold. */
#pragma once

#include "client/profile/profile.h"

enum export_protocol {
	EXPORT_OTLP,
	EXPORT_PYROSCOPE
};

struct export_label {
	const char *key, *value;
};

/* What is the same for every interval. It must have passed export_settings_check(). */
struct export_settings {
	enum export_protocol protocol;
	const char *service; /* NULL: the trial's command or, with --all or --cgroup, each process's unit or name */
	const struct export_label *labels;
	size_t label_count;
};

/* A POST. Its headers are Content-Type and "Content-Encoding: gzip", the latter only if has_content_encoding. */
struct export_request {
	char *target;              /* path and query, to follow the base URL. It starts with "/", and is plain ASCII */
	const char *content_type;  /* static */
	bool has_content_encoding; /* false if the gzip is part of the format, as it is of pprof's */
	byte_vec body;             /* gzipped */
	uint64_t samples;          /* of all events */
};

typedef VEC(struct export_request) export_request_vec;

/* Whether the protocol can carry the service's name and the labels. If not, returns -EINVAL, and the message names the
 * flag and the remedy. */
int export_settings_check(const struct export_settings *settings, struct failure *failure);

/* Appends the requests that together hold each of the profile's samples once: none if it has no samples, and several if
 * one would pass a store's limits. The interval began at start_unix_ns, by the wall clock. */
void export_encode(const struct export_settings *settings, const struct profile *profile, uint64_t start_unix_ns,
		   uint64_t duration_ns, export_request_vec *requests);

void export_request_clear(struct export_request *request);
void export_requests_clear(export_request_vec *requests);

/* What the body of a 2xx reply says was not taken. Such a request must not be sent again. */
struct export_partial_success {
	uint64_t rejected_profiles; /* OTLP's profiles: there is one for each process and event. 0 for a mere warning */
	char *message;              /* sanitized, short, and perhaps ""; the caller frees it */
};

/* Returns false if the store took everything without a remark, or if the body is not a reply of the protocol. */
bool export_read_partial_success(enum export_protocol protocol, struct cursor body, struct export_partial_success *ret);

/* The reason in the body of a 4xx or 5xx reply: sanitized, short, and perhaps "". The caller frees it. */
char *export_read_error(enum export_protocol protocol, struct cursor body);
