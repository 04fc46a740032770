/* What becomes of a request after a reply, and when the next attempt is made. These are OTLP/HTTP's rules, and suit
 * Pyroscope too. */
#pragma once

#include "client/commands/push/http.h"

#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define MAX_BACKOFF_NS (30 * NS_PER_S)
#define MAX_RETRY_AFTER_S 3600UL /* so that a store's mistake does not silence a fleet for good */

enum delivery {
	DELIVERY_TAKEN,
	DELIVERY_TO_RETRY,
	DELIVERY_REFUSED,
	/* The store has the whole request, and did not answer in time. It is not sent again: a store that is merely
	 * slow would count the samples once for each attempt. */
	DELIVERY_UNCONFIRMED,
};

enum delivery retry_judge(const struct http_reply *reply);

/* How long the store has asked to be left alone, or 0. */
uint64_t retry_asked_wait_ns(const struct http_reply *reply);

/* The wait after so many failures in a row, from 1. It doubles each time, and `random` takes up to half of it off, so
 * that the machines of a fleet do not all come back at once. */
uint64_t retry_backoff_ns(unsigned failures, uint64_t random);
