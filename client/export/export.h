/* Encodes one interval's profile as the HTTP requests that a store of profiles takes. It sends nothing itself.
 * docs/formats.md says what the requests hold. */
#pragma once

#include "client/export/request.h"
#include "client/export/settings.h"
#include "client/profile/profile.h"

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
