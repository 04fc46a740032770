/* Sends requests to the store in their order, one at a time, and retries. It has a thread of its own, so that nothing
 * that a store or a name server does can hold up the fetching. */
#pragma once

#include "client/commands/push/http.h"

struct sender;

/* Takes over `http` if it succeeds. The thread inherits the caller's blocked signals. */
int sender_start(struct http *http, enum export_protocol protocol, uint64_t queue_bytes, struct sender **ret);

/* Takes over the requests, and leaves the array empty. It never waits for the store. */
void sender_add(struct sender *sender, export_request_vec *requests);

/* Sends what still waits, drops what is left at the deadline, and frees the sender. Returns whether the last request
 * arrived, or there was none. *ret_summary is that of ledger_summary(). */
bool sender_finish(struct sender *sender, uint64_t deadline_ns, char **ret_summary);
