/* Counts what became of each sample that push has fetched, and logs the troubles. A trouble is logged when it begins,
 * and then once a minute, so that an outage of the store does not flood the logs of a fleet. */
#pragma once

#include "client/commands/push/retry.h"

enum drop_cause {
	DROP_REFUSED,
	DROP_UNCONFIRMED,
	DROP_QUEUE_FULL,
	DROP_UNSENT, /* still waiting at the end */
	DROP_CAUSES
};

/* When a line of some kind was last logged, and what it was about. */
struct last_line {
	uint64_t at_ns;
	long subject;
};

/* Starts as all zeroes, but for the first two. */
struct ledger {
	const char *url;
	enum export_protocol protocol;
	uint64_t sent_samples, sent_requests, sent_bytes;
	uint64_t dropped_samples[DROP_CAUSES];
	uint64_t rejected_profiles; /* out of requests that count as sent */
	bool is_failing;            /* the latest request has not arrived */
	bool owes_recovery;         /* a failure was logged, and its end was not */
	struct last_line retry_line, drop_line, queue_line, remark_line;
};

/* Records one attempt. wait_ns is the time until the next, if there is to be one. */
void ledger_add_attempt(struct ledger *ledger, const struct export_request *request, const struct http_reply *reply,
			uint64_t wait_ns);

/* Records samples that the queue dropped, for DROP_QUEUE_FULL or DROP_UNSENT. There may be none. */
void ledger_add_drop(struct ledger *ledger, enum drop_cause cause, uint64_t samples);

/* The totals, as "sent ...; dropped ...". The caller frees it. */
char *ledger_summary(const struct ledger *ledger);
